/* What compilers spell differently. */
#ifndef OGI_BASE_COMPILER_H
#define OGI_BASE_COMPILER_H

/* To MinGW's gcc, a plain printf is Microsoft's old one. */
#if defined(__MINGW32__) && !defined(__clang__)
#define OGI_PRINTF(string, first) __attribute__((format(gnu_printf, string, first)))
#else
#define OGI_PRINTF(string, first) __attribute__((format(printf, string, first)))
#endif

/* Tells the static analyzer what other code has made sure of. It compiles to nothing. */
#ifdef __clang_analyzer__
#define OGI_KNOWN(condition) ((condition) ? (void)0 : __builtin_unreachable())
#else
#define OGI_KNOWN(condition) ((void)0)
#endif

#endif
