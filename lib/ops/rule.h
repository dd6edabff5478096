/* What a shape rule is written with. Nothing here fails: a fault ends up in the call's status. */
#ifndef OGI_OPS_RULE_H
#define OGI_OPS_RULE_H

#include "ops/inference.h"

/* A shape under construction. */
struct ogi_shape {
    int rank; /* -1 if unknown */
    ogi_dim dims[OGI_MAX_RANK];
};

struct ogi_rule_list {
    int count; /* -1 if unknown; else items that are not known are unknown dims */
    ogi_dim items[OGI_MAX_FOLLOWED];
};

/* Inputs */

/* Never NULL. */
static inline const struct ogi_fact *ogi_input(const struct ogi_inference *call, size_t index)
{
    return index < call->input_count && call->inputs[index] ? call->inputs[index]
                                                            : &ogi_nothing_known;
}

static inline bool ogi_is_given(const struct ogi_inference *call, size_t index)
{
    return index < call->input_count && call->inputs[index];
}

/* A negative axis counts from the back. Unknown if the input has no such axis. */
ogi_dim ogi_input_dim(const struct ogi_inference *call, size_t index, int64_t axis);
struct ogi_shape ogi_input_shape(const struct ogi_inference *call, size_t index);
/* The only element of an input, or unknown. */
ogi_dim ogi_input_scalar(struct ogi_inference *call, size_t index);
/* The elements of an input. An omitted one is an empty list. */
void ogi_input_list(struct ogi_inference *call, size_t index, struct ogi_rule_list *list);
/* The same for what was an attribute in earlier opsets. False if the node has neither. */
bool ogi_operand_list(struct ogi_inference *call, const char *attribute, size_t index,
                      struct ogi_rule_list *list);
/* The shape that an input spells out. */
struct ogi_shape ogi_input_as_shape(struct ogi_inference *call, size_t index);

/* Attributes, with references to those of a function resolved */

bool ogi_has_attribute_reference(const og_node *node);
const og_attr *ogi_attribute(const struct ogi_inference *call, const char *name);
int64_t ogi_int_attribute(const struct ogi_inference *call, const char *name, int64_t fallback);
/* Item `index` of a list. */
int64_t ogi_ints_attribute(const struct ogi_inference *call, const char *name, size_t index,
                           int64_t fallback);
const char *ogi_text_attribute(const struct ogi_inference *call, const char *name,
                               const char *fallback);
/* OG_UNDEFINED for a number that is no element type. */
og_dtype ogi_dtype_attribute(const struct ogi_inference *call, const char *name, og_dtype fallback);

/* The element type of what an attribute holds; OG_UNDEFINED for NULL, a graph or a type. */
og_dtype ogi_attribute_dtype(const og_attr *attr);

/* Axes */

/* The axis counted from the front; -1 if the rank is unknown or, a contradiction, too low. */
int ogi_axis(struct ogi_inference *call, int64_t axis, int rank);
/* The same for a list; false unless all are known and valid. */
bool ogi_axes(struct ogi_inference *call, const struct ogi_rule_list *list, int rank,
              int axes[OGI_MAX_FOLLOWED]);
/* Axes 0 to rank - 1. */
void ogi_list_all_axes(struct ogi_rule_list *list, int rank);

/* Shapes */

struct ogi_shape ogi_shape_of_rank(int64_t rank);
void ogi_shape_append(struct ogi_shape *shape, ogi_dim dim);
/* Append the dimensions of `fact` from `first` to before `end`. */
void ogi_shape_extend(struct ogi_shape *shape, const struct ogi_fact *fact, int first, int end);
void ogi_shape_insert(struct ogi_shape *shape, int axis, ogi_dim dim);
void ogi_shape_remove(struct ogi_shape *shape, int axis);
/* False if they cannot be broadcast. */
bool ogi_shape_broadcast(struct ogi_inference *call, struct ogi_shape *shape, const ogi_dim *dims,
                         int rank);
ogi_dim ogi_product(struct ogi_inference *call, const ogi_dim *dims, int count);
/* Of two dims that must be equal, keep the more telling in `*dim`. False if they are not. */
bool ogi_unify(ogi_dim *dim, ogi_dim other);

static inline ogi_dim ogi_plus(struct ogi_inference *call, ogi_dim dim, int64_t number)
{
    return ogi_dim_add(call->algebra, dim, ogi_dim_of(number));
}

static inline ogi_dim ogi_times(struct ogi_inference *call, ogi_dim dim, int64_t number)
{
    return ogi_dim_multiply(call->algebra, dim, ogi_dim_of(number));
}

/* Rounds down. */
static inline ogi_dim ogi_over(struct ogi_inference *call, ogi_dim dim, int64_t number)
{
    return ogi_dim_divide(call->algebra, dim, ogi_dim_of(number));
}

/* Rounds up. Unknown unless `number` is positive. */
static inline ogi_dim ogi_over_up(struct ogi_inference *call, ogi_dim dim, int64_t number)
{
    if (number <= 0)
        return ogi_dim_unknown();
    return ogi_plus(call, ogi_over(call, ogi_plus(call, dim, -1), number), 1);
}

/* Parts of rules that others, or followers, share */

/* What a Slice takes along each axis of its input. */
struct ogi_slicing {
    struct ogi_shape shape;
    ogi_dim firsts[OGI_MAX_RANK];
    int64_t steps[OGI_MAX_RANK];
};

void ogi_read_slice(struct ogi_inference *call, struct ogi_slicing *slicing);
/* The axes that a Shape reports. */
void ogi_read_shape_range(const struct ogi_inference *call, int *first, int *end);
/* Whether a Transpose has a valid permutation for its input; then get it. */
bool ogi_read_permutation(const struct ogi_inference *call, int permutation[OGI_MAX_RANK]);
/* Output 0 is input 0 with the axis replaced by the shape of input 1. */
void ogi_set_gathered(struct ogi_inference *call, int64_t axis);
/* The tensors joined along an axis. Returns the index of one that does not fit, or 0. */
size_t ogi_concatenate(struct ogi_inference *call, const struct ogi_fact *const *parts,
                       size_t count, int64_t axis, struct ogi_shape *shape);
/* The element of an input that is repeated to element `index` of the followed output. */
ogi_dim ogi_broadcast_element(struct ogi_inference *call, size_t input, size_t index);

/* Outputs. One that the node does not have is passed over. */

void ogi_set_fact(struct ogi_inference *call, size_t index, const struct ogi_fact *fact);
/* A tensor whose element type is in `call->dtypes`. */
void ogi_set_dims(struct ogi_inference *call, size_t index, const ogi_dim *dims, int rank);
void ogi_set_shape(struct ogi_inference *call, size_t index, const struct ogi_shape *shape);
void ogi_set_like_input(struct ogi_inference *call, size_t index, size_t input);

#define OGI_SET_DIMS(call, index, ...)                  \
    ogi_set_dims(call, index, (ogi_dim[]){__VA_ARGS__}, \
                 (int)(sizeof((ogi_dim[]){__VA_ARGS__}) / sizeof(ogi_dim)))

/* No run can get past this node. The message shows two inputs, or one if `first` is `second`. */
void ogi_contradict(struct ogi_inference *call, size_t first, size_t second, const char *format,
                    ...) OGI_PRINTF(4, 5);
/* False, and a contradiction if the rank is known, unless an input's rank is in this range. */
bool ogi_require_rank(struct ogi_inference *call, size_t index, int lowest, int highest);

#endif
