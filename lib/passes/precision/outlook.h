/* What lies ahead of each value, as far as it bears on the precision that the value needs. */
#ifndef OGI_PASSES_PRECISION_OUTLOOK_H
#define OGI_PASSES_PRECISION_OUTLOOK_H

#include "rewrite/pass.h"

/* The first two count down with each node on the way, so 0 means that none is near. */
struct ogi_outlook {
    uint8_t statistic; /* a reduction, division, root or logarithm */
    uint8_t softmax;
    bool is_phase; /* it goes into a Sin or Cos */
};

/* Fill a zeroed map for a sorted main graph or function, with its subgraphs. */
og_status ogi_look_ahead(struct ogi_map *outlooks, og_graph *root);
/* Zeros for NULL, or a value with nothing ahead. */
struct ogi_outlook ogi_outlook_of(const struct ogi_map *outlooks, const char *value);

/* Whether the node has no weights to speak of, so that keeping it wide costs little. */
bool ogi_is_light(const og_node *node);
/* Whether it is an element-wise operator whose result is small however large its input. */
bool ogi_is_bounded(const og_node *node);
/* Whether it multiplies a value by itself, or raises it to a power that may be above one. */
bool ogi_is_power(const og_node *node);
/* The exponent of a Pow, if it is one constant number; else NAN. */
double ogi_exponent(const og_node *node);
/* The port at which an attention operator takes what it adds to its scores; else SIZE_MAX. */
size_t ogi_mask_port(const og_node *node);
/* Whether it is a product of matrices, none of them a large constant. */
bool ogi_is_small_product(const og_node *node);

#endif
