#include "support/amounts.h"

#include "support/fail.h"
#include "support/json.h"
#include "support/text.h"

#include <string.h>

void write_amount(FILE *out, og_amount amount, number_writer write_number, size_t longest)
{
    if (amount.formula != NULL)
        write_printable(out,
                        strlen(amount.formula) > longest ? "(a long formula)" : amount.formula);
    else if (amount.number != 0 || amount.unknown == 0)
        write_number(out, (uint64_t)amount.number);
    if (amount.unknown > 0)
        fputs(amount.number != 0 ? " + ?" : "?", out);
}

void put_amount(json_t *object, const char *key, og_amount amount)
{
    if (amount.unknown > 0) {
        put(object, key, json_null());
        if (json_object_get(object, "at_least") == NULL)
            put(object, "at_least", require_memory(json_object()));
        object = json_object_get(object, "at_least");
    }
    put(object, key,
        amount.formula != NULL ? encode_text(amount.formula)
                               : encode_count((uint64_t)amount.number));
}

void put_cost(json_t *object, const og_cost *cost)
{
    put_amount(object, "macs", cost->macs);
    put_amount(object, "parameter_bytes", cost->parameter_bytes);
    put_amount(object, "activation_bytes", cost->activation_bytes);
}
