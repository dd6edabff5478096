#include "base/suggest.h"

#include "base/counts.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    /* Longer names are compared by their ends, where exporters put what tells them apart. */
    COMPARED_LENGTH = 96,
    SLIP_COST = 2,
    /* Between one slip and two: people give the end of a path, or the start of a name. */
    PART_COST = 3
};

static size_t fold_end(const char *name, char folded[COMPARED_LENGTH + 1])
{
    size_t whole = strlen(name);
    size_t length = ogi_at_most(whole, COMPARED_LENGTH);
    for (size_t i = 0; i <= length; i++)
        folded[i] = (char)tolower((unsigned char)name[whole - length + i]);
    return length;
}

/* The cost of turning one name into the other, or SIZE_MAX if it is above `limit`. */
static size_t distance(const char *wanted, const char *name, size_t limit)
{
    char a[COMPARED_LENGTH + 1], b[COMPARED_LENGTH + 1];
    size_t a_length = fold_end(wanted, a), b_length = fold_end(name, b);
    if (a_length >= 3 && b_length > a_length + 1 && strstr(b, a) != NULL)
        return PART_COST <= limit ? PART_COST : SIZE_MAX;

    size_t row[COMPARED_LENGTH + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j * SLIP_COST;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0];
        size_t best = row[0] += SLIP_COST;
        for (size_t j = 0; j < b_length; j++) {
            size_t replaced = diagonal + (a[i] == b[j] ? 0 : SLIP_COST);
            diagonal = row[j + 1];
            row[j + 1] = ogi_at_most(replaced, ogi_at_most(row[j], row[j + 1]) + SLIP_COST);
            best = ogi_at_most(best, row[j + 1]);
        }
        if (best > limit)
            return SIZE_MAX;
    }
    return row[b_length] <= limit ? row[b_length] : SIZE_MAX;
}

void ogi_consider_name(struct ogi_suggestions *nearest, const char *name)
{
    bool full = nearest->count == OGI_MOST_SUGGESTIONS;
    if (*name == '\0' || (full && nearest->distances[OGI_MOST_SUGGESTIONS - 1] == 0))
        return;
    size_t limit = full ? nearest->distances[OGI_MOST_SUGGESTIONS - 1] - 1
                        : (strlen(nearest->wanted) / 3 + 1) * SLIP_COST;
    size_t cost = distance(nearest->wanted, name, limit);
    if (cost == SIZE_MAX)
        return;
    for (size_t i = 0; i < nearest->count; i++) {
        if (strcmp(nearest->names[i], name) == 0)
            return;
    }

    size_t place = full ? OGI_MOST_SUGGESTIONS - 1 : nearest->count++;
    for (; place > 0 && nearest->distances[place - 1] > cost; place--) {
        nearest->names[place] = nearest->names[place - 1];
        nearest->distances[place] = nearest->distances[place - 1];
    }
    nearest->names[place] = name;
    nearest->distances[place] = cost;
}

const char *ogi_suggestion_text(struct ogi_suggestions *nearest)
{
    size_t length = 0;
    nearest->text[0] = '\0';
    for (size_t i = 0; i < nearest->count; i++) {
        bool last = i + 1 == nearest->count;
        const char *lead = i == 0 ? "; did you mean " : last ? " or " : ", ";
        length += (size_t)snprintf(nearest->text + length, sizeof nearest->text - length,
                                   "%s'%.300s'%s", lead, nearest->names[i], last ? "?" : "");
    }
    return nearest->text;
}
