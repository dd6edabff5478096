#include "command.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/json.h"
#include "support/text.h"

#include <stdlib.h>

static const char *fault_name(og_fault fault)
{
    static const char *const names[] = {
        [OG_FAULT_UNDEFINED] = "undefined", [OG_FAULT_REDEFINED] = "redefined",
        [OG_FAULT_CYCLE] = "cycle",         [OG_FAULT_ORDER] = "order",
        [OG_FAULT_NAME] = "name",           [OG_FAULT_OPSET] = "opset",
        [OG_FAULT_ATTRIBUTE] = "attribute", [OG_FAULT_TENSOR] = "tensor",
        [OG_FAULT_INTERFACE] = "interface", [OG_FAULT_OPERATOR] = "operator",
        [OG_FAULT_PORTS] = "ports",         [OG_FAULT_TYPE] = "type",
        [OG_FAULT_SHAPE] = "shape",         [OG_FAULT_DECLARATION] = "declaration",
    };
    return fault > 0 && (size_t)fault < sizeof names / sizeof *names ? names[fault] : "other";
}

static void print_fault(void *context, og_fault fault, og_node *node, const char *message)
{
    (void)context, (void)node;
    set_style(stdout, STYLE_RED);
    printf("%s: ", fault_name(fault));
    set_style(stdout, STYLE_PLAIN);
    write_printable(stdout, message);
    putchar('\n');
}

static void encode_fault(void *array, og_fault fault, og_node *node, const char *message)
{
    write_item(array,
               json_pack("{sssoso}", "fault", fault_name(fault), "message", encode_text(message),
                         "node", node != NULL ? encode_node(node) : json_null()));
}

static void print_warning(void *context, og_fault fault, og_node *node, const char *message)
{
    (void)context, (void)node;
    warn("warning: %s: %s", fault_name(fault), message);
}

/* Whether the strict check passes what the plain one does not look at. */
static bool warn_of_strict_faults(og_model *model)
{
    (void)fflush(stdout);
    og_status status =
        og_model_check_strict(model, OG_CHECK_SKIP_STRUCTURE, print_warning, NULL, NULL);
    if (status != OG_OK && status != OG_ERROR_GRAPH)
        warn("warning: the operators could not be checked: %s", og_error_message());
    return status == OG_OK;
}

static int run(const struct invocation *call)
{
    og_model *model = open_model(call->operands[0]);
    bool json = has_option(call, "json");
    struct array_writer faults = {stdout, 0};
    bool strict = has_option(call, "strict");
    og_fault_fn report = json ? encode_fault : print_fault;
    og_status status = strict ? og_model_check_strict(model, 0, report, print_warning, &faults)
                              : og_model_check(model, report, &faults);
    if (status != OG_ERROR_GRAPH)
        require_ok(status);
    if (json)
        end_array(&faults);
    bool is_faultless = strict || warn_of_strict_faults(model);
    if (!json && status == OG_OK)
        puts(is_faultless ? "No faults found."
                          : "The structure is sound, but the model fails 'check --strict'.");
    og_model_free(model);
    return status == OG_OK ? 0 : 1;
}

const struct command check_command = {
    .name = "check",
    .operands = "IN",
    .summary = "List the faults of a model",
    .details = "It checks wiring, names, imports and tensor sizes. Faults in operators,\n"
               "attributes, types and shapes are warnings, unless --strict is given.\n"
               "Exit status: 0 if there is no fault, 1 if there is, 2 for trouble.",
    .example = "model.onnx",
    .options = (const struct command_option[]){{"strict", NULL, "Count the warnings as faults"},
                                               JSON_OPTION,
                                               {0}},
    .answers_by_status = true,
    .run = run,
};
