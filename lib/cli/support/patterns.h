/* Patterns on the command line. */
#ifndef SUPPORT_PATTERNS_H
#define SUPPORT_PATTERNS_H

/** If the pattern is not valid, point to the fault and exit with 2. */
void check_pattern(const char *pattern);

#endif
