/*
 * What lies behind the handles. Each ONNX message is an element, which remembers the bytes it
 * came from and which of its parts were edited since; the encoder copies everything else.
 * All of it lives in the model's arena, and changes only through the journal.
 */
#ifndef OGI_IR_IR_H
#define OGI_IR_IR_H

#include <onnxgraph/onnxgraph.h>

#include "base/map.h"
#include "base/table.h"
#include "ir/payload.h"

enum {
    OGI_MAX_DEPTH = 128,      /* subgraphs and types within each other; walks recurse on this */
    OGI_MAX_DEFINITIONS = 256 /* producers, or declarations, of one value; look-ups walk these */
};

enum ogi_kind {
    OGI_MODEL,
    OGI_GRAPH,
    OGI_NODE,
    OGI_ATTR,
    OGI_TENSOR,
    OGI_TYPE,
    OGI_RECORD
};

/* The parts of an element that are edited, and so re-encoded, separately. */
enum ogi_part {
    OGI_NAME,
    OGI_DOC,
    OGI_METADATA,
    OGI_DOMAIN,
    OGI_CONTENT,  /* a node's operator, an attribute's value, a tensor's data, a type, a record's */
    OGI_CHILDREN, /* a model's graph, a graph's nodes, or what an attribute, tensor or record holds
                   */
    OGI_INPUTS,   /* these three are in the order of og_role */
    OGI_OUTPUTS,
    OGI_VALUE_INFO,
    OGI_ATTRS,
    OGI_INITIALIZERS,
    OGI_ANNOTATIONS, /* training, quantization or sharding */
    OGI_OPSETS,
    OGI_OVERLOAD,
    OGI_SHAPE = OGI_INPUTS,
    OGI_FUNCTIONS = OGI_INPUTS,
    OGI_IR_VERSION = OGI_OUTPUTS,
    OGI_MODEL_VERSION = OGI_VALUE_INFO,
    OGI_PRODUCER = OGI_ATTRS
};

enum {
    OGI_ALL_PARTS = 0xffff
};

struct ogi_origin {
    uint32_t offset;
    uint32_t length;
    uint16_t source; /* 1 + its index in the model's sources; 0 for a new element */
    uint8_t header;  /* the bytes of tag and length before `offset`; 0 once it has another parent */
    bool is_split;   /* the message came in pieces, and `offset` numbers the first of them */
};

struct ogi_string {
    const char *data;
    size_t length;
};

/* What few elements have. */
struct ogi_extras {
    const char *doc;
    const char *domain; /* of a node, function, model or opaque type */
    union {
        const char *overload;   /* of a node or function */
        const char *reference;  /* of an attribute */
        const char *denotation; /* of a type */
    };
    struct ogi_element *metadata;
    /* Annotations; a sparse tensor's two halves; a type's element type; a record's items. */
    struct ogi_element *children;
    const struct ogi_string *strings; /* of a string tensor, once read */
};

struct ogi_element {
    struct ogi_origin origin;
    uint16_t edited; /* a bit per ogi_part */
    uint8_t kind;
    uint8_t part;               /* the part of its parent that it belongs to */
    struct ogi_element *parent; /* kept after removal */
    struct ogi_element *prev;   /* the first's is the last; NULL while it is in no list */
    struct ogi_element *next;
    struct ogi_extras *extras;
};

/* A chain of elements that knows its length and where the last look-up by position ended. */
struct ogi_list {
    struct ogi_element *first;
    size_t count;
    struct ogi_element *cursor;
    size_t cursor_index;
    uint64_t cursor_version;
};

#define FOR_EACH(type, item, first)                        \
    for (type *item = (type *)(first); item;               \
         item = (type *)((const struct ogi_element *)item) \
                    ->next) // NOLINT(bugprone-macro-parentheses)

/*
 * The parser lays elements out in order, each with its names and ports. So a walk over a long list
 * is quicker if it asks for the memory that lies some steps on, whose address no link gives yet.
 */
static inline const struct ogi_element *ogi_step_ahead(const void *item)
{
    enum {
        DISTANCE = 4096,
        LINE = 64,
        LINES = 7
    };
    for (uintptr_t line = 0; line < LINES; line++)
        __builtin_prefetch((const void *)((uintptr_t)item + DISTANCE + line * LINE));
    return ((const struct ogi_element *)item)->next;
}

#define FOR_EACH_OF_MANY(type, item, first) \
    for (type *item = (type *)(first); item; item = (type *)ogi_step_ahead(item))

/* A node's use of a value. While the node is in its graph, the port is in the value's list. */
struct ogi_port {
    struct ogi_value *value; /* NULL if omitted */
    og_node *node;
    struct ogi_port *prev;
    struct ogi_port *next;
};

/* An initializer, declaration or annotation: an element other than a node that names a value. */
struct ogi_mention {
    struct ogi_element element;
    struct ogi_value *value;
    struct ogi_mention *next_mention;
};

/* Damage that the file already had, which a save therefore lets through. */
enum {
    OGI_WAS_UNDEFINED = 1,
    OGI_WAS_REDEFINED = 2,
    OGI_WAS_CYCLIC = 4
};

/* A name within one graph. It is never freed, so it may have no use left. */
struct ogi_value {
    og_graph *graph;
    struct ogi_port *readers;
    struct ogi_port *producers;
    struct ogi_mention *mentions; /* annotations last */
    uint32_t mark;
    uint8_t damage;
    char name[];
};

/* A node's name, and its entry in the graph's index of them. */
struct ogi_label {
    og_node *node; /* NULL while no node in the graph has it */
    char text[];
};

/* Index 0 is for inputs and 1 for outputs, as in og_side. */
struct og_node {
    struct ogi_element element;
    uint64_t order; /* rises along the list */
    struct ogi_label *label;
    const char *op_type;
    struct ogi_element *attrs;
    struct ogi_port *ports[2];
    uint32_t port_count[2];
    uint8_t port_room[2]; /* 1 + log2 of the array's length; 0 if that is just `port_count` */
    uint32_t mark;
};

struct og_attr {
    struct ogi_element element;
    const char *name;
    union {
        const void *values;        /* int64_t, float or ogi_string; NULL while unread */
        struct ogi_element *items; /* tensors, graphs or types */
    };
    uint32_t count;
    uint8_t kind;
};

struct og_tensor {
    struct ogi_mention mention;
    const char *name;
    const int64_t *dims;
    struct ogi_payload *payload; /* NULL while the data is inline in the origin, or is strings */
    uint32_t rank;
    og_dtype dtype;
    uint32_t raw_offset; /* of raw data in the origin's source; 0 if the data is in typed fields */
    uint32_t raw_length;
    bool is_sparse;
    bool is_view;   /* stands for a Constant's value_ints or the like, until it is edited */
    bool is_holder; /* in the model's list of payload holders */
};

#define OGI_NO_DIM INT64_MIN

struct ogi_dim_extras {
    const char *denotation;
    struct ogi_string unknown_fields;
};

struct ogi_dim {
    int64_t value;
    const char *symbol;
    const struct ogi_dim_extras *extras;
};

/* A type is several small messages. Edited, all are encoded afresh, with what they had besides. */
struct ogi_type_extras {
    struct ogi_string unknown_in_type;
    struct ogi_string unknown_in_kind;
    struct ogi_string unknown_in_shape;
    const char *opaque_name;
};

struct og_type {
    struct ogi_mention mention;
    struct ogi_dim *dims;
    const struct ogi_type_extras *rare;
    og_dtype dtype;
    int32_t rank;
    uint8_t kind;
    bool has_dtype;  /* the file gave one, if only 0 */
    bool is_present; /* the file gave this type, if only an empty one */
};

enum ogi_record_form {
    OGI_PROPERTY,      /* key, text */
    OGI_OPSET,         /* key, number */
    OGI_QUANTIZATION,  /* mentions a value; holds parameters */
    OGI_PARAMETER,     /* key; mentions a value */
    OGI_CONFIGURATION, /* holds shardings */
    OGI_SHARDING,      /* key names a value */
    OGI_TRAINING,      /* holds graphs and bindings */
    OGI_FIRST_BINDING, /* key names an initializer, text an output of the initialization */
    OGI_UPDATE_BINDING /* key names an initializer, text an output of the algorithm */
};

/* A small message that has no handle. */
struct ogi_record {
    struct ogi_mention mention;
    const char *key;
    const char *text;
    int64_t number;
    uint8_t form;
};

enum ogi_graph_form {
    OGI_MAIN_GRAPH,
    OGI_SUBGRAPH,
    OGI_FUNCTION,
    OGI_TRAINING_INITIALIZATION,
    OGI_TRAINING_ALGORITHM /* continues the main graph, and shares its names */
};

struct og_graph {
    struct ogi_element element;
    og_model *model;
    og_node *owner;
    const char *name;
    struct ogi_list nodes;
    struct ogi_list initializers;
    struct ogi_list declarations[3];
    struct ogi_element *attrs; /* of a function */
    struct ogi_element *opsets;
    struct ogi_table values;
    struct ogi_table labels;
    struct ogi_capture *captures;
    og_graph *made_before;
    uint8_t form;
    bool has_labels;    /* the index of node names is built on first need */
    bool has_subgraphs; /* or once had */
    bool is_rewired;
};

struct ogi_source;

/* How the IR reaches what the parser left in the file. */
struct ogi_source_methods {
    struct ogi_payload *(*tensor_payload)(struct ogi_source *source, const og_tensor *tensor);
    og_status (*load_strings)(struct ogi_source *source, og_tensor *tensor);
    og_status (*load_attr)(struct ogi_source *source, og_attr *attr);
    void (*destroy)(struct ogi_source *source);
};

/* The bytes that a model was parsed from. Copies and extracts share them. */
struct ogi_source {
    const struct ogi_source_methods *methods;
    atomic_size_t references;
};

struct ogi_read_cursor {
    uint64_t source_id;
    struct ogi_origin origin;
    uint64_t next_byte; /* of the tensor's data */
    uint32_t place[5];  /* the codec's own */
};

struct ogi_journal {
    VECTOR(struct ogi_entry) entries;
    VECTOR(struct ogi_transaction) transactions;
    size_t depth; /* edits and transactions under way; at 0 nothing is recorded */
    bool has_actions;
    og_status failed_look_up;
};

struct ogi_trimming {
    VECTOR(struct ogi_attr_memory) attrs;
    uint64_t churn;  /* bytes added or removed since garbage was last counted */
    uint64_t spared; /* the garbage that the last trim was told to keep */
};

/* Speeds up the metadata of one element, if that is long. */
struct ogi_property_index {
    const struct ogi_extras *owner;
    uint64_t list_version;
    struct ogi_map by_key; /* the first of each key, or NULL */
    bool has_repeats;
    struct ogi_element *cursor;
    size_t cursor_index;
};

struct og_model {
    struct ogi_element element;
    struct ogi_element *graph;
    struct ogi_element *opsets;
    struct ogi_list functions;
    int64_t ir_version;
    int64_t version;
    const char *producer_name;
    const char *producer_version;

    struct ogi_arena arena;
    struct ogi_journal journal;
    og_graph *last_made_graph;
    VECTOR(struct ogi_source *) sources;
    VECTOR(og_tensor *) payload_holders;
    struct ogi_trimming trimming;
    struct ogi_property_index properties;
    struct ogi_read_cursor read_cursor;

    og_progress_fn progress;
    void *progress_context;
    uint64_t steps;

    uint64_t seed;
    struct ogi_table texts;        /* one copy of each operator, attribute name and symbol */
    struct ogi_table inner_values; /* the names used outside the main graph */
    struct ogi_map suffixes;       /* the last suffix given to a name */
    struct ogi_map namesakes;      /* for a label in an index, those of other nodes of that name */
    struct ogi_map views;
    struct ogi_map shape_rules;    /* by operator */
    struct ogi_map function_index; /* current while its stamp is that of the functions */
    uint64_t function_index_stamp;
    bool function_index_has_repeats;
    uint64_t functions_stamp, last_functions_stamp;
    uint64_t list_version; /* never goes back, not even in a rollback */
    uint32_t last_mark;
};

#endif
