/*
 * Convert a ResNeSt checkpoint to ONNX without PyTorch. It does the job of resnest_pth2onnx.py in
 * Ascend's ModelZoo-PyTorch, with that script's flags, defaults and model interface.
 */
#define _POSIX_C_SOURCE 200809L

#include "../same_file.h"
#include "network.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define PROGRAM "resnest-pth2onnx"

enum {
    EXIT_USAGE = 2,
    DEFAULT_SIDE = 224
};

static const char usage[] =
    "usage: " PROGRAM " [--source FILE] [--target FILE] [--size HxW]\n"
    "\n"
    "Convert a ResNeSt checkpoint that PyTorch saved to an ONNX model.\n"
    "\n"
    "  --source FILE  the checkpoint (default: ./resnest50.pth)\n"
    "  --target FILE  the model to write (default: resnest50.onnx)\n"
    "  --size HxW     the height and width of the input (default: 224x224)\n";

struct request {
    const char *source;
    const char *target;
    int64_t height;
    int64_t width;
};

/* The text after the number, or NULL. */
static const char *parse_side(const char *text, int64_t *side)
{
    char *end = NULL;
    *side = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && *side > 0 && *side <= INT32_MAX ? end : NULL;
}

static bool parse_size(const char *text, struct request *request)
{
    text = parse_side(text, &request->height);
    if (!text || (*text != 'x' && *text != 'X'))
        return false;
    text = parse_side(text + 1, &request->width);
    return text && !*text;
}

static FILE *open_source(const struct request *request, struct problem *problem)
{
    struct stat source;
    FILE *file = NULL;
    bool exists = stat(request->source, &source) == 0;
    if (exists && !S_ISREG(source.st_mode))
        problem_set(problem, "it is %s",
                    S_ISDIR(source.st_mode) ? "a folder" : "not a regular file");
    else if (is_same_file(request->source, request->target))
        problem_set(problem, "it is also the target, and would be lost");
    else if (file = fopen(request->source, "rb"), !file)
        problem_set(problem, "%s", strerror(errno));
    return file;
}

static int convert(const struct request *request)
{
    struct problem problem;
    struct checkpoint checkpoint = {0};
    og_model *model = NULL;
    FILE *file = open_source(request, &problem);
    if (file && checkpoint_open(&checkpoint, file, &problem))
        model = build_resnest(&checkpoint, request->height, request->width, &problem);
    checkpoint_close(&checkpoint);
    if (!model) {
        (void)fprintf(stderr, PROGRAM ": %s: %s\n", request->source, problem.text);
        return EXIT_FAILURE;
    }
    og_status status = og_model_save(model, request->target, NULL);
    if (status != OG_OK)
        (void)fprintf(stderr, PROGRAM ": %s\n", og_error_message());
    og_model_free(model);
    return status == OG_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"source", required_argument, NULL, 's'},
        {"target", required_argument, NULL, 't'},
        {"size", required_argument, NULL, 'z'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct request request = {"./resnest50.pth", "resnest50.onnx", DEFAULT_SIDE, DEFAULT_SIDE};
    for (int option = 0; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        switch (option) {
        case 's':
            request.source = optarg;
            break;
        case 't':
            request.target = optarg;
            break;
        case 'z':
            if (parse_size(optarg, &request))
                break;
            (void)fprintf(stderr,
                          PROGRAM ": --size takes a height and a width, as in 256x320, "
                                  "not '%s'\n",
                          optarg);
            return EXIT_USAGE;
        case 'h':
            return fputs(usage, stdout) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
        default:
            (void)fputs(usage, stderr);
            return EXIT_USAGE;
        }
    }
    if (optind < argc) {
        (void)fprintf(stderr, PROGRAM ": unexpected argument '%s'\n%s", argv[optind], usage);
        return EXIT_USAGE;
    }
    return convert(&request);
}
