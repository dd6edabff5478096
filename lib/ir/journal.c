#include "ir/journal.h"

#include <stdio.h>

enum {
    ENTRIES_WORTH_KEEPING = 1024
};

struct ogi_transaction {
    size_t mark;
    const struct ogi_null_edits *thread;
    struct ogi_null_edits null_edits_before;
    og_status failure;
    char message[OGI_MESSAGE_SIZE];
};

og_status ogi_journal_action(og_model *model, ogi_settle_fn *settle, void *data)
{
    model->journal.has_actions = true;
    return VECTOR_PUSH(model->journal.entries,
                       (struct ogi_entry){.address = data, .settle = settle});
}

static void undo(og_model *model, size_t mark)
{
    struct ogi_journal *journal = &model->journal;
    while (journal->entries.count > mark) {
        struct ogi_entry *entry = &journal->entries.items[--journal->entries.count];
        if (entry->size)
            memcpy(entry->address, &(uint64_t){entry->old}, entry->size);
        else
            entry->settle(entry->address, true);
    }
    model->list_version++;
}

static void keep_all(struct ogi_journal *journal)
{
    for (size_t i = 0; journal->has_actions && i < journal->entries.count; i++) {
        struct ogi_entry *entry = &journal->entries.items[i];
        if (entry->size == 0)
            entry->settle(entry->address, false);
    }
    journal->has_actions = false;
    journal->entries.count = 0;
}

static void leave(struct ogi_journal *journal)
{
    if (--journal->depth > 0)
        return;
    keep_all(journal);
    journal->failed_look_up = OG_OK;
    if (journal->entries.capacity > ENTRIES_WORTH_KEEPING) {
        free(journal->entries.items);
        journal->entries.items = NULL;
        journal->entries.capacity = 0;
    }
}

static struct ogi_transaction *innermost(og_model *model)
{
    size_t count = model->journal.transactions.count;
    return count ? &model->journal.transactions.items[count - 1] : NULL;
}

bool ogi_transaction_lacks_memory(og_model *model)
{
    return innermost(model) && innermost(model)->failure == OG_ERROR_MEMORY;
}

static void remember_null_edit(struct ogi_transaction *transaction)
{
    const struct ogi_null_edits *edits = ogi_null_edits();
    if (transaction->failure != OG_OK || transaction->thread != edits ||
        edits->count == transaction->null_edits_before.count)
        return;
    transaction->failure = OG_ERROR_ARGUMENT;
    (void)snprintf(transaction->message, sizeof transaction->message, "%s was given a NULL handle",
                   edits->first_call ? edits->first_call : "an edit");
}

static void remember_failure(struct ogi_transaction *transaction, og_status status)
{
    remember_null_edit(transaction);
    if (transaction->failure != OG_OK)
        return;
    transaction->failure = status;
    memcpy(transaction->message, og_error_message(), sizeof transaction->message);
}

static og_status report_failed_look_up(const og_model *model)
{
    og_status status = model->journal.failed_look_up;
    if (status == OG_ERROR_MEMORY)
        return ogi_out_of_memory();
    return og_error_code() == status ? status : ogi_fail(status, "a constant could not be read");
}

og_status ogi_edit_end(og_model *model, size_t mark, og_status status)
{
    if (model->journal.failed_look_up != OG_OK)
        status = report_failed_look_up(model);
    if (status != OG_OK) {
        undo(model, mark);
        if (ogi_in_transaction(model))
            remember_failure(innermost(model), status);
    }
    leave(&model->journal);
    return status;
}

void ogi_edit_discard(og_model *model, size_t mark)
{
    undo(model, mark);
    leave(&model->journal);
}

og_status og_model_begin(og_model *model)
{
    if (!model)
        return ogi_fail_null(__func__);
    TRY(VECTOR_RESERVE(model->journal.transactions, 1));
    struct ogi_transaction *transaction =
        &model->journal.transactions.items[model->journal.transactions.count++];
    struct ogi_null_edits *edits = ogi_null_edits();
    transaction->mark = ogi_edit_begin(model);
    transaction->thread = edits;
    transaction->null_edits_before = *edits;
    transaction->failure = OG_OK;
    edits->first_call = NULL;
    return OG_OK;
}

static og_status end_transaction(og_model *model, bool keep, const char *call)
{
    if (!model)
        return ogi_fail_null(call);
    struct ogi_transaction *transaction = innermost(model);
    if (!transaction)
        return ogi_fail(OG_ERROR_ARGUMENT, "%s: no transaction is open", call);
    if (keep && model->journal.failed_look_up != OG_OK) {
        transaction->failure = report_failed_look_up(model);
        memcpy(transaction->message, og_error_message(), sizeof transaction->message);
    }
    remember_null_edit(transaction);
    /* This transaction answers for the NULL edits made during it, so outer ones must not see them.
     */
    if (transaction->thread == ogi_null_edits())
        *ogi_null_edits() = transaction->null_edits_before;
    if (!keep || transaction->failure != OG_OK)
        undo(model, transaction->mark);
    model->journal.transactions.count--;
    leave(&model->journal);
    if (keep && transaction->failure != OG_OK)
        return ogi_fail(transaction->failure, "%s", transaction->message);
    return OG_OK;
}

og_status og_model_commit(og_model *model)
{
    return end_transaction(model, true, __func__);
}

og_status og_model_rollback(og_model *model)
{
    return end_transaction(model, false, __func__);
}

void ogi_journal_free(og_model *model)
{
    keep_all(&model->journal);
    free(model->journal.entries.items);
    free(model->journal.transactions.items);
}
