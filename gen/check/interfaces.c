/* Copies what callers need to know of an item out of its syntax, so that no later pass reads the tree. */
#include "check/checker.h"

const Declaration *declaration_of(const Item *item) {
    return NEW(Declaration, item->name.text, item->doc, item->name.span);
}

static bool is_named(const Expr *expr, Name name) {
    return expr && expr->kind == EXPR_NAME && expr->name.text == name.text;
}

static bool mentions_type_variable(const Item *op, const Expr *type) {
    EACH (variable, op->variables)
        if (is_named(type, variable.name)) return true;
    EACH (inner, type->parts)
        if (mentions_type_variable(op, inner)) return true;
    return false;
}

static bool is_array_input(const Parameter *parameter) {
    return parameter->role == ROLE_INOUT || (parameter->role == ROLE_INPUT && parameter->type.is_array);
}

static int deciding_input(const Item *op, Name variable) {
    EACH (parameter, op->parameters)
        if (is_array_input(&parameter) && is_named(parameter.type.element, variable)) return parameter_at;
    return -1;
}

static const char *signature_text(const Item *op) {
    static const char *const roles[] = {"", "inout ", "", "given ", "resize "};
    Strings variables = {0}, sides[2] = {{0}};
    EACH (variable, op->variables) {
        Strings members = {0};
        EACH (member, variable.members) PUSH(members, excerpt(member->span));
        PUSH(variables, variable.derived
                            ? format("%s = %s", variable.name.text, excerpt(variable.derived->span))
                            : format("%s: %s", variable.name.text, join(members, " | ")));
    }
    EACH (parameter, op->parameters)
        PUSH(sides[is_output_role(parameter.role)],
             format("%s%s: %s", roles[parameter.role], parameter.name.text, excerpt(parameter.type.span)));
    return format("op %s%s(%s)%s%s", op->name.text,
                  variables.count ? format("<%s>", join(variables, ", ")) : "", join(sides[0], ", "),
                  sides[1].count ? " -> " : "", join(sides[1], ", "));
}

const OpInterface *interface_of(const Item *op) {
    OpInterface *interface = NEW(OpInterface, declaration_of(op), .signature = signature_text(op));
    EACH (parameter, op->parameters) {
        const Expr *element = parameter.type.element;
        PUSH(interface->parameters,
             (OpParameter){parameter.name.text, parameter.doc, parameter.role, is_array_input(&parameter),
                           element && mentions_type_variable(op, element), parameter.type.span});
    }
    EACH (variable, op->variables)
        if (!variable.derived)
            PUSH(interface->variables,
                 (OpTypeVariable){variable.name.text, deciding_input(op, variable.name)});
    return interface;
}

const Parameter *syntax_of(const Checker *checker, const Operand *operand) {
    return &checker->frame->item->parameters.items[operand->number];
}
