#include "pickle.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The names are those of Python's pickletools. */
enum opcode {
    MARK = '(',
    EMPTY_TUPLE = ')',
    STOP = '.',
    POP = '0',
    POP_MARK = '1',
    BINBYTES = 'B',
    SHORT_BINBYTES = 'C',
    BINFLOAT = 'G',
    INT = 'I',
    BININT = 'J',
    BININT1 = 'K',
    BININT2 = 'M',
    NONE = 'N',
    BINPERSID = 'Q',
    REDUCE = 'R',
    BINSTRING = 'T',
    SHORT_BINSTRING = 'U',
    BINUNICODE = 'X',
    EMPTY_LIST = ']',
    APPEND = 'a',
    BUILD = 'b',
    GLOBAL = 'c',
    APPENDS = 'e',
    BINGET = 'h',
    LONG_BINGET = 'j',
    OBJ = 'o',
    BINPUT = 'q',
    LONG_BINPUT = 'r',
    SETITEM = 's',
    TUPLE = 't',
    SETITEMS = 'u',
    EMPTY_DICT = '}',
    PROTO = 0x80,
    NEWOBJ = 0x81,
    EXT1 = 0x82,
    EXT2 = 0x83,
    EXT4 = 0x84,
    TUPLE1 = 0x85,
    TUPLE2 = 0x86,
    TUPLE3 = 0x87,
    NEWTRUE = 0x88,
    NEWFALSE = 0x89,
    LONG1 = 0x8a,
    LONG4 = 0x8b,
    SHORT_BINUNICODE = 0x8c,
    BINUNICODE8 = 0x8d,
    BINBYTES8 = 0x8e,
    EMPTY_SET = 0x8f,
    ADDITEMS = 0x90,
    FROZENSET = 0x91,
    NEWOBJ_EX = 0x92,
    STACK_GLOBAL = 0x93,
    MEMOIZE = 0x94,
    FRAME = 0x95,
    BYTEARRAY8 = 0x96
};

/* The bytes of the little-endian number that follows an opcode. */
static const unsigned char operand_sizes[256] = {
    [BININT1] = 1,
    [BINGET] = 1,
    [BINPUT] = 1,
    [PROTO] = 1,
    [EXT1] = 1,
    [LONG1] = 1,
    [SHORT_BINBYTES] = 1,
    [SHORT_BINSTRING] = 1,
    [SHORT_BINUNICODE] = 1,
    [BININT2] = 2,
    [EXT2] = 2,
    [BININT] = 4,
    [LONG_BINGET] = 4,
    [LONG_BINPUT] = 4,
    [EXT4] = 4,
    [LONG4] = 4,
    [BINBYTES] = 4,
    [BINSTRING] = 4,
    [BINUNICODE] = 4,
    [BINFLOAT] = 8,
    [BINUNICODE8] = 8,
    [BINBYTES8] = 8,
    [BYTEARRAY8] = 8,
    [FRAME] = 8,
};

enum {
    /* Longer class names are cut short. None that means anything to us comes near. */
    NAME_SIZE = 128
};

struct machine {
    struct pickle *pickle;
    struct problem *problem;
    FILE *file;
    const unsigned char *memory;
    uint64_t size;
    uint64_t position;
    struct value stack; /* a list in which NULL is a mark */
    struct value memo;  /* a list in which NULL is a free slot */
};

bool value_is(const struct value *value, enum value_kind kind)
{
    return value && value->kind == kind;
}

bool value_is_text(const struct value *value, const char *text)
{
    return value_is(value, VALUE_TEXT) && value->length == strlen(text) &&
           strcmp(value->text, text) == 0;
}

bool value_is_global(const struct value *value, const char *name)
{
    return value_is(value, VALUE_GLOBAL) && strcmp(value->text, name) == 0;
}

struct value *value_item(const struct value *sequence, size_t index)
{
    bool is_sequence = value_is(sequence, VALUE_TUPLE) || value_is(sequence, VALUE_LIST);
    return is_sequence && index < sequence->count ? sequence->items[index] : NULL;
}

struct value *value_lookup(const struct value *dict, const char *key)
{
    for (size_t end = value_is(dict, VALUE_DICT) ? dict->count : 0; end > 0; end -= 2)
        if (value_is_text(dict->items[end - 2], key))
            return dict->items[end - 1];
    return NULL;
}

static bool damaged(struct machine *machine, const char *cause)
{
    return FAIL(machine->problem, "the pickle is damaged at its byte %" PRIu64 ": %s",
                machine->position, cause);
}

static bool truncated(struct machine *machine)
{
    return FAIL(machine->problem, "the file is truncated: it ends inside a pickle");
}

static bool out_of_memory(struct machine *machine)
{
    return FAIL(machine->problem, "out of memory");
}

static bool read_bytes(struct machine *machine, void *bytes, size_t size)
{
    if (size > machine->size - machine->position)
        return truncated(machine);
    if (!machine->file)
        memcpy(bytes, machine->memory + machine->position, size);
    else if (fread(bytes, 1, size, machine->file) != size)
        return truncated(machine);
    machine->position += size;
    return true;
}

static bool read_number(struct machine *machine, size_t size, uint64_t *number)
{
    unsigned char bytes[sizeof *number];
    if (!read_bytes(machine, bytes, size))
        return false;
    for (*number = 0; size > 0; size--)
        *number = *number << 8 | bytes[size - 1];
    return true;
}

static bool read_line(struct machine *machine, char line[NAME_SIZE])
{
    size_t length = 0;
    char letter = 0;
    while (read_bytes(machine, &letter, 1)) {
        if (letter == '\n') {
            line[length] = '\0';
            return true;
        }
        if (length < NAME_SIZE - 1)
            line[length++] = letter;
    }
    return false;
}

static bool append(struct machine *machine, struct value *list, struct value *item)
{
    if (list->count == list->capacity) {
        size_t capacity = list->capacity ? 2 * list->capacity : 2;
        void *items = realloc((void *)list->items, capacity * sizeof(struct value *));
        if (!items)
            return out_of_memory(machine);
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = item;
    return true;
}

static struct value *new_value(struct machine *machine, enum value_kind kind)
{
    struct value *value = calloc(1, sizeof *value);
    if (!value) {
        out_of_memory(machine);
        return NULL;
    }
    value->kind = kind;
    value->older = machine->pickle->newest;
    machine->pickle->newest = value;
    return value;
}

static struct value *push(struct machine *machine, enum value_kind kind)
{
    struct value *value = new_value(machine, kind);
    return value && append(machine, &machine->stack, value) ? value : NULL;
}

/* The top `count` values, lowest first; NULL if a mark or the bottom comes sooner. */
static struct value **peek(struct machine *machine, size_t count)
{
    const struct value *stack = &machine->stack;
    for (size_t depth = 1; depth <= count; depth++) {
        if (depth > stack->count || !stack->items[stack->count - depth]) {
            damaged(machine, "an operand is missing");
            return NULL;
        }
    }
    return stack->items + stack->count - count;
}

/* Take the newest mark out of the stack, and count the values that were above it. */
static bool remove_mark(struct machine *machine, size_t *count)
{
    struct value *stack = &machine->stack;
    size_t above = stack->count;
    while (above > 0 && stack->items[above - 1])
        above--;
    if (above == 0)
        return damaged(machine, "a mark is missing");
    *count = stack->count - above;
    for (stack->count--; above <= stack->count; above++)
        stack->items[above - 1] = stack->items[above];
    return true;
}

static bool drop(struct machine *machine, size_t count)
{
    if (count > machine->stack.count)
        return damaged(machine, "an operand is missing");
    machine->stack.count -= count;
    return true;
}

static bool push_integer(struct machine *machine, int64_t integer)
{
    struct value *value = push(machine, VALUE_INTEGER);
    if (value)
        value->integer = integer;
    return value;
}

static struct value *push_string(struct machine *machine, enum value_kind kind, size_t length)
{
    struct value *value = push(machine, kind);
    if (!value)
        return NULL;
    value->length = length;
    value->text = calloc(length + 1, 1);
    if (!value->text) {
        out_of_memory(machine);
        return NULL;
    }
    return value;
}

static bool push_text(struct machine *machine, uint64_t length)
{
    if (length > machine->size - machine->position || length >= SIZE_MAX)
        return truncated(machine);
    struct value *value = push_string(machine, VALUE_TEXT, length);
    return value && read_bytes(machine, value->text, length);
}

static bool push_skipped(struct machine *machine, uint64_t size)
{
    char ignored[4096];
    while (size > 0) {
        size_t part = size < sizeof ignored ? size : sizeof ignored;
        if (!read_bytes(machine, ignored, part))
            return false;
        size -= part;
    }
    return push(machine, VALUE_OPAQUE);
}

static bool push_long(struct machine *machine, uint64_t size)
{
    uint64_t bits = 0;
    if (size > sizeof bits)
        return push_skipped(machine, size);
    if (!read_number(machine, size, &bits))
        return false;
    uint64_t sign = size ? UINT64_C(1) << (8 * size - 1) : 0;
    return push_integer(machine, (int64_t)((bits ^ sign) - sign));
}

static bool push_global(struct machine *machine, const char *module, const char *name)
{
    char joined[NAME_SIZE];
    (void)snprintf(joined, sizeof joined, "%.63s.%.63s", module, name);
    struct value *value = push_string(machine, VALUE_GLOBAL, strlen(joined));
    if (value)
        memcpy(value->text, joined, value->length);
    return value;
}

static bool push_stack_global(struct machine *machine)
{
    struct value **names = peek(machine, 2);
    if (!names)
        return false;
    if (!value_is(names[0], VALUE_TEXT) || !value_is(names[1], VALUE_TEXT))
        return damaged(machine, "the name of a class is not text");
    return drop(machine, 2) && push_global(machine, names[0]->text, names[1]->text);
}

static bool push_tuple(struct machine *machine, size_t count)
{
    if (count == 0)
        return push(machine, VALUE_TUPLE);
    struct value **items = peek(machine, count);
    struct value *tuple = items ? new_value(machine, VALUE_TUPLE) : NULL;
    if (!tuple)
        return false;
    for (size_t index = 0; index < count; index++)
        if (!append(machine, tuple, items[index]))
            return false;
    items[0] = tuple;
    return drop(machine, count - 1);
}

/* Python 2 hands an OrderedDict its items as a list of pairs. */
static bool fill_from_pairs(struct machine *machine, struct value *dict, struct value *pairs)
{
    for (size_t index = 0; value_item(pairs, index); index++) {
        const struct value *pair = pairs->items[index];
        if (!value_item(pair, 1))
            return damaged(machine, "an OrderedDict is made of something other than pairs");
        if (!append(machine, dict, pair->items[0]) || !append(machine, dict, pair->items[1]))
            return false;
    }
    /* Else one long list could be copied many times, for a few bytes each. */
    if (value_item(pairs, 0))
        pairs->count = 0;
    return true;
}

/* The stack holds a callee, its arguments, and for NEWOBJ_EX keywords that nothing needs. */
static bool push_call(struct machine *machine, size_t count)
{
    struct value **operands = peek(machine, count);
    if (!operands)
        return false;
    struct value *callee = operands[0];
    struct value *arguments = operands[1];
    bool is_dict = value_is_global(callee, "collections.OrderedDict");
    machine->stack.count -= count;
    struct value *result = push(machine, is_dict ? VALUE_DICT : VALUE_CALL);
    if (!result)
        return false;
    if (is_dict)
        return fill_from_pairs(machine, result, value_item(arguments, 0));
    result->callee = callee;
    result->arguments = arguments;
    return true;
}

static bool push_reference(struct machine *machine)
{
    struct value **top = peek(machine, 1);
    struct value *reference = top ? new_value(machine, VALUE_REFERENCE) : NULL;
    if (!reference)
        return false;
    reference->arguments = *top;
    *top = reference;
    return true;
}

/* Move the top `count` values into the one below, unless that is of some other class. */
static bool extend(struct machine *machine, enum value_kind kind, size_t count)
{
    struct value **operands = peek(machine, count + 1);
    if (!operands)
        return false;
    if (kind == VALUE_DICT && count % 2 != 0)
        return damaged(machine, "a key has no value");
    for (size_t index = 1; index <= count && operands[0]->kind == kind; index++)
        if (!append(machine, operands[0], operands[index]))
            return false;
    return drop(machine, count);
}

static bool set_state(struct machine *machine)
{
    struct value **operands = peek(machine, 2);
    if (operands && operands[0]->kind == VALUE_CALL)
        operands[0]->state = operands[1];
    return operands && drop(machine, 1);
}

static bool remember(struct machine *machine, uint64_t index)
{
    struct value **top = peek(machine, 1);
    if (!top)
        return false;
    /* Writers count up from 0 or 1, and each entry takes at least a byte. */
    if (index > machine->position)
        return damaged(machine, "a memo index is out of range");
    while (machine->memo.count <= index)
        if (!append(machine, &machine->memo, NULL))
            return false;
    machine->memo.items[index] = *top;
    return true;
}

static bool recall(struct machine *machine, uint64_t index)
{
    if (index >= machine->memo.count || !machine->memo.items[index])
        return damaged(machine, "a memo entry is missing");
    return append(machine, &machine->stack, machine->memo.items[index]);
}

static bool execute(struct machine *machine, enum opcode opcode, uint64_t operand)
{
    char first[NAME_SIZE];
    char second[NAME_SIZE];
    size_t count = 0;
    switch (opcode) {
    case PROTO:
    case FRAME:
        return true;
    case STOP:
        if (peek(machine, 1))
            machine->pickle->root = machine->stack.items[machine->stack.count - 1];
        return machine->pickle->root;
    case MARK:
        return append(machine, &machine->stack, NULL);
    case POP:
        return drop(machine, 1);
    case POP_MARK:
    case ADDITEMS:
        return remove_mark(machine, &count) && drop(machine, count);
    case NONE:
        return push(machine, VALUE_NONE);
    case NEWTRUE:
    case NEWFALSE:
        return push_integer(machine, opcode == NEWTRUE);
    case BININT1:
    case BININT2:
    case BININT:
        return push_integer(machine, (int32_t)(uint32_t)operand);
    case INT:
        return read_line(machine, first) && push_integer(machine, strtoll(first, NULL, 10));
    case LONG1:
    case LONG4:
        return push_long(machine, operand);
    case SHORT_BINSTRING:
    case BINSTRING:
    case SHORT_BINUNICODE:
    case BINUNICODE:
    case BINUNICODE8:
        return push_text(machine, operand);
    case SHORT_BINBYTES:
    case BINBYTES:
    case BINBYTES8:
    case BYTEARRAY8:
        return push_skipped(machine, operand);
    case BINFLOAT:
    case EMPTY_SET:
    case EXT1:
    case EXT2:
    case EXT4:
        return push(machine, VALUE_OPAQUE);
    case FROZENSET:
    case OBJ:
        return remove_mark(machine, &count) && drop(machine, count) && push(machine, VALUE_OPAQUE);
    case EMPTY_TUPLE:
        return push_tuple(machine, 0);
    case TUPLE1:
    case TUPLE2:
    case TUPLE3:
        return push_tuple(machine, (size_t)opcode - TUPLE1 + 1);
    case TUPLE:
        return remove_mark(machine, &count) && push_tuple(machine, count);
    case EMPTY_LIST:
        return push(machine, VALUE_LIST);
    case APPEND:
        return extend(machine, VALUE_LIST, 1);
    case APPENDS:
        return remove_mark(machine, &count) && extend(machine, VALUE_LIST, count);
    case EMPTY_DICT:
        return push(machine, VALUE_DICT);
    case SETITEM:
        return extend(machine, VALUE_DICT, 2);
    case SETITEMS:
        return remove_mark(machine, &count) && extend(machine, VALUE_DICT, count);
    case GLOBAL:
        return read_line(machine, first) && read_line(machine, second) &&
               push_global(machine, first, second);
    case STACK_GLOBAL:
        return push_stack_global(machine);
    case REDUCE:
    case NEWOBJ:
        return push_call(machine, 2);
    case NEWOBJ_EX:
        return push_call(machine, 3);
    case BUILD:
        return set_state(machine);
    case BINPERSID:
        return push_reference(machine);
    case BINPUT:
    case LONG_BINPUT:
        return remember(machine, operand);
    case MEMOIZE:
        return remember(machine, machine->memo.count);
    case BINGET:
    case LONG_BINGET:
        return recall(machine, operand);
    }
    return damaged(machine, "the opcode is not one of protocols 2 to 5");
}

bool pickle_read(struct pickle *pickle, FILE *file, const unsigned char *memory, uint64_t size,
                 struct problem *problem)
{
    struct machine machine = {
        .pickle = pickle, .problem = problem, .file = file, .memory = memory, .size = size};
    bool healthy = true;
    while (healthy && !pickle->root) {
        uint64_t opcode = 0;
        uint64_t operand = 0;
        healthy = read_number(&machine, 1, &opcode) &&
                  read_number(&machine, operand_sizes[opcode], &operand) &&
                  execute(&machine, (enum opcode)opcode, operand);
    }
    free((void *)machine.stack.items);
    free((void *)machine.memo.items);
    return healthy;
}

void pickle_free(struct pickle *pickle)
{
    while (pickle->newest) {
        struct value *value = pickle->newest;
        pickle->newest = value->older;
        if (value->kind == VALUE_TEXT || value->kind == VALUE_GLOBAL)
            free(value->text);
        if (value->kind == VALUE_TUPLE || value->kind == VALUE_LIST || value->kind == VALUE_DICT)
            free((void *)value->items);
        free(value);
    }
    pickle->root = NULL;
}
