/* The list of passes. */
#include "rewrite/pass.h"

#define PASS(name) extern const struct og_pass ogi_pass_##name;
#include "passes/passes.def"
#undef PASS

static const og_pass *const passes[] = {
#define PASS(name) &ogi_pass_##name,
#include "passes/passes.def" // NOLINT(readability-duplicate-include)
#undef PASS
};

size_t og_pass_count(void)
{
    return COUNT_OF(passes);
}

const og_pass *og_pass_at(size_t index)
{
    return index < COUNT_OF(passes) ? passes[index] : NULL;
}

const og_pass *og_pass_find(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(passes); i++) {
        if (strcmp(passes[i]->name, name) == 0)
            return passes[i];
    }
    return NULL;
}

const char *og_pass_name(const og_pass *pass)
{
    return pass ? pass->name : NULL;
}

const char *og_pass_summary(const og_pass *pass)
{
    return pass ? pass->summary : NULL;
}

uint32_t og_pass_flags(const og_pass *pass)
{
    return pass ? pass->flags : 0;
}

const char *og_pass_group(const og_pass *pass)
{
    return pass ? pass->group : NULL;
}

bool og_pass_runs_by_default(const og_pass *pass)
{
    return pass && pass->runs_by_default;
}

static const struct ogi_option *option_at(const og_pass *pass, size_t index)
{
    static const struct ogi_option none = {0};
    const struct ogi_option *option = pass && pass->options ? pass->options : &none;
    for (; index && option->name; index--)
        option++;
    return option;
}

const char *og_pass_option_name(const og_pass *pass, size_t index)
{
    return option_at(pass, index)->name;
}

og_option_kind og_pass_option_kind(const og_pass *pass, size_t index)
{
    return option_at(pass, index)->kind;
}

const char *og_pass_option_summary(const og_pass *pass, size_t index)
{
    return option_at(pass, index)->summary;
}
