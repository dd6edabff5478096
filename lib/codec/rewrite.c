#include "codec/rewrite.h"

struct ogi_slots ogi_slots_for(const struct ogi_encoder *encoder, const void *element,
                               struct ogi_new_field *fields)
{
    bool is_all_new = encoder->reencode || !ogi_element(element)->origin.source;
    return (struct ogi_slots){fields, 0, is_all_new ? OGI_ALL_PARTS : ogi_element(element)->edited};
}

void ogi_slot(struct ogi_slots *slots, enum ogi_part part, struct ogi_new_field field)
{
    if (ogi_has_edited(slots, part))
        slots->fields[slots->count++] = field;
}

static void write_text(struct ogi_encoder *encoder, const void *element,
                       const struct ogi_new_field *slot)
{
    (void)element;
    ogi_put_text(encoder->plan, slot->key >> 3, slot->text || !slot->was_empty ? slot->text : "");
}

void ogi_slot_text(struct ogi_slots *slots, enum ogi_part part, uint32_t number, const char *text)
{
    ogi_slot(slots, part,
             (struct ogi_new_field){.key = BYTES(number), .write = write_text, .text = text});
}

void ogi_slot_name(struct ogi_slots *slots, enum ogi_part part, uint32_t number, const char *name)
{
    ogi_slot_text(slots, part, number, name && *name ? name : NULL);
}

static void write_number(struct ogi_encoder *encoder, const void *element,
                         const struct ogi_new_field *slot)
{
    (void)element;
    if (slot->number || slot->was_present)
        ogi_put_field(encoder->plan, slot->key, slot->number);
}

void ogi_slot_number(struct ogi_slots *slots, enum ogi_part part, uint32_t key, uint64_t value)
{
    ogi_slot(slots, part,
             (struct ogi_new_field){.key = key, .write = write_number, .number = value});
}

void ogi_slot_list(struct ogi_slots *slots, enum ogi_part part, uint32_t number,
                   const struct ogi_element *items, ogi_filter_fn *belongs)
{
    ogi_slot(slots, part,
             (struct ogi_new_field){.key = BYTES(number), .items = items, .belongs = belongs});
}

static bool is_copied(const struct ogi_encoder *encoder, const struct ogi_element *element)
{
    return element->origin.source && !element->edited && !encoder->reencode;
}

void ogi_put_element(struct ogi_encoder *encoder, const struct ogi_element *element)
{
    if (!is_copied(encoder, element)) {
        ogi_encode_element(encoder, element);
        return;
    }
    struct ogi_wire wire = ogi_wire_open(NULL, ogi_file_of(element), &element->origin);
    do
        ogi_put_range(encoder->plan, wire.file, wire.position, wire.end - wire.position);
    while (ogi_wire_next_piece(&wire));
}

static void put_item(struct ogi_encoder *encoder, uint32_t number, const struct ogi_element *item)
{
    const struct ogi_origin *origin = &item->origin;
    /* It stands for a message that the file left out, and nobody has filled it in. */
    if (!origin->source && !item->edited)
        return;
    if (is_copied(encoder, item) && origin->header) {
        ogi_put_range(encoder->plan, ogi_file_of(item), origin->offset - origin->header,
                      (uint64_t)origin->length + origin->header);
        return;
    }
    struct ogi_open_message message = ogi_begin_message(encoder->plan, number);
    ogi_put_element(encoder, item);
    ogi_end_message(encoder->plan, message);
}

/* Stops at an item that the file had after `end`, so that interleaved fields keep their order. */
static void put_items(struct ogi_encoder *encoder, struct ogi_new_field *slot, uint32_t end)
{
    for (; slot->items; slot->items = ogi_step_ahead(slot->items)) {
        const struct ogi_element *item = slot->items;
        if (slot->belongs && !slot->belongs(item, slot->key >> 3))
            continue;
        if (item->origin.header && item->origin.offset > end)
            return;
        put_item(encoder, slot->key >> 3, item);
    }
}

static void put_slot(struct ogi_encoder *encoder, const void *element, struct ogi_new_field *slot,
                     uint32_t end)
{
    if (!slot->write) {
        put_items(encoder, slot, end);
        return;
    }
    slot->write(encoder, element, slot);
    slot->write = NULL;
    slot->items = NULL;
}

static struct ogi_new_field *slot_for(const struct ogi_slots *slots, const struct ogi_field *field)
{
    for (struct ogi_new_field *slot = slots->fields; slot < slots->fields + slots->count; slot++)
        if (field->key == slot->key || (slot->may_be_packed && field->key == BYTES(slot->key >> 3)))
            return slot;
    return NULL;
}

static void survey(struct ogi_wire wire, const struct ogi_slots *slots)
{
    for (struct ogi_field field; ogi_wire_next(&wire, &field);) {
        struct ogi_new_field *slot = slot_for(slots, &field);
        if (!slot)
            continue;
        slot->is_scattered |= slot->was_present && slot->last_end != field.start;
        slot->was_present = true;
        slot->was_empty = ogi_field_length(&field) == 0;
        slot->last_end = field.end;
    }
}

/* A field that the old message lacked goes where protobuf would put it: in order of number. */
static void put_absent_before(struct ogi_encoder *encoder, const void *element,
                              const struct ogi_slots *slots, size_t *next, uint32_t number)
{
    for (; *next < slots->count && slots->fields[*next].key >> 3 < number; ++*next)
        if (!slots->fields[*next].was_present)
            put_slot(encoder, element, &slots->fields[*next], UINT32_MAX);
}

void ogi_rewrite(struct ogi_encoder *encoder, const void *element, const struct ogi_slots *slots)
{
    struct ogi_wire wire =
        ogi_wire_open(&encoder->plan->reader, ogi_file_of(element), &ogi_element(element)->origin);
    size_t next = 0;
    survey(wire, slots);
    for (struct ogi_field field; ogi_wire_next(&wire, &field);) {
        put_absent_before(encoder, element, slots, &next, ogi_field_number(&field));
        struct ogi_new_field *slot = slot_for(slots, &field);
        if (!slot) {
            ogi_put_range(encoder->plan, wire.file, field.start, field.end - field.start);
            continue;
        }
        if (!slot->is_scattered && slot->last_end > field.end && slot->last_end <= wire.end)
            wire.position = field.end = slot->last_end;
        put_slot(encoder, element, slot, field.end == slot->last_end ? UINT32_MAX : field.end);
    }
    put_absent_before(encoder, element, slots, &next, UINT32_MAX);
}

og_status ogi_plan_model(struct ogi_plan *plan, const og_model *model, bool reencode)
{
    struct ogi_encoder encoder = {plan, reencode};
    ogi_plan_free(plan);
    ogi_put_element(&encoder, &model->element);
    return ogi_plan_finish(plan);
}
