#include "rewrite/pass.h"

static bool is_matrix(const struct ogi_fact *fact)
{
    return fact->rank == 2 &&
           (fact->dtype == OG_FLOAT || fact->dtype == OG_DOUBLE || fact->dtype == OG_FLOAT16);
}

/* Gemm broadcasts its addend to the product, never the other way. */
static og_node *product_at(struct ogi_run *run, const og_node *add, size_t index)
{
    og_node *matmul = ogi_sole_producer(add, index, "MatMul");
    if (!matmul || !is_matrix(ogi_facts_input(run->facts, matmul, 0)) ||
        !is_matrix(ogi_facts_input(run->facts, matmul, 1)) ||
        ogi_producer(add, 1 - index, NULL) == matmul)
        return NULL;
    const struct ogi_fact *product = ogi_facts_input(run->facts, add, index);
    const struct ogi_fact *addend = ogi_facts_input(run->facts, add, 1 - index);
    if (addend->rank < 0 || addend->rank > 2 || product->rank != 2)
        return NULL;
    for (int back = 1; back <= addend->rank; back++) {
        ogi_dim dim = addend->dims[addend->rank - back];
        if (!ogi_dim_is(dim, 1) && !ogi_dim_equal(dim, product->dims[2 - back]))
            return NULL;
    }
    return matmul;
}

static og_status take_in_transposes(struct ogi_run *run, og_node *gemm)
{
    for (size_t index = 0; index < 2 && !og_node_is_removed(gemm); index++) {
        og_node *transpose = ogi_producer(gemm, index, "Transpose");
        struct ogi_ints perm;
        if (!transpose || !ogi_get_perm(run, transpose, &perm) || perm.count != 2 || !perm.at[0])
            continue;
        const char *flag = index ? "transB" : "transA";
        TRY(ogi_rewrite_begin(run, gemm));
        og_node_set_input(gemm, index, og_node_input(transpose, 0));
        og_node_set_int(gemm, flag, !og_node_get_int(gemm, flag, 0));
        TRY(ogi_rewrite_commit(run, "took in Transpose '%s'", og_node_label(transpose)));
    }
    return OG_OK;
}

static og_status visit(struct ogi_run *run, og_node *node)
{
    if (og_node_is(node, "Gemm"))
        return take_in_transposes(run, node);
    for (size_t index = 0; index < 2; index++) {
        og_node *matmul = product_at(run, node, index);
        if (!matmul || ogi_node_opset(node) < 7)
            continue;
        const char *addend = og_node_input(node, 1 - index);
        TRY(ogi_rewrite_begin(run, node));
        ogi_recast_node(node, "Gemm", 0);
        ogi_set_inputs(node, INPUTS(og_node_input(matmul, 0), og_node_input(matmul, 1), addend));
        TRY(ogi_rewrite_commit(run, "Add and MatMul '%s' became a Gemm", og_node_label(matmul)));
        return take_in_transposes(run, node);
    }
    return OG_OK;
}

const struct og_pass ogi_pass_matmul_to_gemm = {
    .name = "matmul-to-gemm",
    .summary = "Turn a MatMul of matrices and an Add into a Gemm, which takes in Transposes too",
    .flags = OG_PASS_SIMPLIFY | OG_PASS_EXACT,
    .group = "simplify",
    .runs_by_default = true,
    .op_types = OP_TYPES("Add", "Gemm"),
    .visit_node = visit,
};
