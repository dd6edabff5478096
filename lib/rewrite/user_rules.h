/* The rules that a user wrote. */
#ifndef OGI_REWRITE_USER_RULES_H
#define OGI_REWRITE_USER_RULES_H

#include "rewrite/rule.h"

struct og_rules {
    VECTOR(struct ogi_compiled_rule) list; /* each one's message says where it stands */
    struct ogi_arena texts;
};

#endif
