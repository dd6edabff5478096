/*
 * The undo journal. Every write to the IR notes the old bytes first, so an edit that fails half
 * way, or a transaction, is undone by putting them back. Nothing is freed in between.
 */
#ifndef OGI_IR_JOURNAL_H
#define OGI_IR_JOURNAL_H

#include "ir/ir.h"

/* Runs once the fate of an edit is known. It cannot fail. */
typedef void ogi_settle_fn(void *data, bool undone);

/* Packed, since a transaction makes some twenty for each node that it adds. */
struct __attribute__((packed)) ogi_entry {
    void *address;
    union {
        uint64_t old;
        ogi_settle_fn *settle;
    };
    uint8_t size; /* 0 for an action */
};

static inline og_status ogi_journal_note(og_model *model, void *address, size_t size)
{
    struct ogi_journal *journal = &model->journal;
    if (journal->depth == 0)
        return OG_OK;
    TRY(VECTOR_RESERVE(journal->entries, 1));
    struct ogi_entry *entry = &journal->entries.items[journal->entries.count++];
    entry->address = address;
    entry->size = (uint8_t)size;
    uint64_t old = 0;
    memcpy(&old, address, size);
    entry->old = old;
    return OG_OK;
}

/* Assign a field of at most 8 bytes, or return if memory ran out. */
#define TRY_SET(model, field, value)                                                \
    do {                                                                            \
        _Static_assert(sizeof(__typeof__(field)) <= sizeof(uint64_t), "too large"); \
        TRY(ogi_journal_note(model, (void *)&(field), sizeof(__typeof__(field))));  \
        (field) = (value);                                                          \
    } while (0)

/* Have `settle` called at the rollback, or when the outermost edit ends. Only within an edit. */
og_status ogi_journal_action(og_model *model, ogi_settle_fn *settle, void *data);

/* Returns the mark to pass to one of the next two. */
static inline size_t ogi_edit_begin(og_model *model)
{
    model->journal.depth++;
    return model->journal.entries.count;
}

/* Keep the edit if `status` is OG_OK; else undo it and tell the transaction. Returns `status`. */
og_status ogi_edit_end(og_model *model, size_t mark, og_status status);
/* Undo an edit that was only meant to be temporary. */
void ogi_edit_discard(og_model *model, size_t mark);

/*
 * A look-up failed where its caller sees only "not there". What is decided on that may be wrong,
 * so every edit and transaction that is under way will fail.
 */
static inline void ogi_fail_look_up(og_model *model, og_status status)
{
    if (model->journal.depth > 0)
        model->journal.failed_look_up = status;
}

/* The body of a public edit: run `call`, which returns a status, whole or not at all. */
#define OGI_EDIT(handle, call)                           \
    __extension__({                                      \
        og_status status_;                               \
        if (handle) {                                    \
            og_model *model_ = ogi_model_of(handle);     \
            size_t mark_ = ogi_edit_begin(model_);       \
            status_ = ogi_edit_end(model_, mark_, call); \
        } else {                                         \
            status_ = ogi_fail_null(__func__);           \
        }                                                \
        status_;                                         \
    })

/* Run `call` unrecorded. It may only build elements that are in no list yet. */
#define OGI_UNRECORDED(model, call)             \
    __extension__({                             \
        size_t depth_ = (model)->journal.depth; \
        (model)->journal.depth = 0;             \
        og_status built_ = (call);              \
        (model)->journal.depth = depth_;        \
        built_;                                 \
    })

static inline bool ogi_in_transaction(const og_model *model)
{
    return model->journal.transactions.count > 0;
}

/* Whether an edit of the innermost transaction has failed for lack of memory. */
bool ogi_transaction_lacks_memory(og_model *model);

/* Keep whatever is under way, and free the journal. */
void ogi_journal_free(og_model *model);

#endif
