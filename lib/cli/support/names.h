/*
 * Names on the command line. Lists are split at commas and pairs at the first equals sign; a
 * backslash makes a comma, an equals sign or a backslash part of a name.
 */
#ifndef SUPPORT_NAMES_H
#define SUPPORT_NAMES_H

#include "command.h"

#include <onnxgraph/onnxgraph.h>

/** Owns its strings. `items` is NULL when there are none. */
struct names {
    char **items;
    size_t count;
};

/** Says whether the main graph knows a name. */
typedef bool (*known_fn)(og_graph *graph, const char *name);
bool is_value_name(og_graph *graph, const char *name);
bool is_node_name(og_graph *graph, const char *name);

/** @return A list of just this name. */
struct names one_name(const char *name);

/** Append the parts of a list. */
void split_names(struct names *names, const char *list);

/**
 * Gather the names from every use of an option.
 *
 * @param known  May be NULL. An argument that it knows as a whole is one name, commas and all.
 */
struct names option_names(const struct invocation *call, const char *option, og_graph *graph,
                          known_fn known);
/** The same for one use. */
struct names argument_names(const struct given_option *option, og_graph *graph, known_fn known);
void free_names(struct names *names);

/**
 * Split the argument of an option. Anything but NAME=REST is a usage error.
 *
 * @param form  The form that the message asks for.
 * @param rest  Receives what follows the equals sign, as it stands.
 * @return The name, to free().
 */
char *split_pair(const struct given_option *option, const char *form, const char **rest);

/**
 * Split a list of pairs such as a=1,2,b=3 at each comma that stands between two pairs.
 *
 * @return The pairs, still escaped, for split_pair().
 */
struct names split_pairs(const char *list);

/** @return `text` without its escaping backslashes, to free(). */
char *unescape_name(const char *text);

/* These fail with the nearest names if there is no such thing. */

/** @return The node of that name in any graph; else the one that produces that value. */
og_node *resolve_node(og_model *model, const char *name);
/** Like resolve_node(), for a node that must be in the main graph. */
og_node *resolve_main_node(og_model *model, const char *name);
/** @return The graph that defines the value: the main graph, else the only one that does. */
og_graph *resolve_value(og_model *model, const char *name);
/** Like resolve_value(), for a value that must be in the main graph. */
void resolve_main_value(og_model *model, const char *name);
/** @return The main graph's input or output of that name. */
og_type *resolve_declaration(og_model *model, og_role role, const char *name);

/** Remove a pair of characters from around a text, in place. @return Whether it was there. */
bool strip_pair(char *text, char opening, char closing);
/** The same for the brackets of a list or a tuple, as Python prints them. */
bool strip_brackets(char *text);

#endif
