/* Parses a file's items. */
#include "syntax/parser.h"

bool at_item(const Parser *parser) {
    static const char *const words[] = {"module", "import", "type", "struct", "const",
                                        "fn",     "extern", "op",   "@"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (looking_at(parser, words[i])) return true;
    return looking_at(parser, "packed") && token_is(following(parser), "struct");
}

/* specialized = "(" (NAME ":" operand_of_or ("|" operand_of_or)*),+ ")" */
static void parse_specialized(Parser *parser, SpecializedNames *specialized) {
    if (!looking_at(parser, "(") || token_is(following(parser), ")")) {
        error_at(parser->report, parser->token[-1].span, "@specialize needs a name and its values");
        add_help(parser->report, "write @specialize(d: 64 | 128)");
        abandon(parser);
    }
    advance(parser);
    for (bool first = true; list_continues(parser, ")", &first);) {
        SpecializedName entry = {.name = expect_name(parser, "a length or a parameter")};
        expect(parser, ":");
        do PUSH(entry.values, parse_operand_of_or(parser));
        while (accept(parser, "|"));
        PUSH(*specialized, entry);
    }
}

/* attributes = ("@" ("specialize" specialized | NAME))* */
static Attributes parse_attributes(Parser *parser, SpecializedNames *specialized) {
    Attributes attributes = {0};
    static const char *const names[] = {"fastmath", "serial", "cpu_only", "tf32"};
    bool *flags[] = {&attributes.fastmath, &attributes.serial, &attributes.cpu_only, &attributes.tf32};
    while (accept(parser, "@")) {
        Name name = expect_name(parser, "an attribute");
        if (equal(name.text, "specialize")) {
            parse_specialized(parser, specialized);
            continue;
        }
        Suggestion suggestion = {.wanted = name.text};
        offer(&suggestion, "specialize");
        int known = 0;
        for (; known < COUNT_OF(names) && !equal(names[known], name.text); known++)
            offer(&suggestion, names[known]);
        if (known < COUNT_OF(names)) {
            *flags[known] = true;
            continue;
        }
        error_at(parser->report, name.span, "unknown attribute '%s'", name.text);
        add_suggestion(parser->report, &suggestion);
        if (!suggestion.best)
            add_help(parser->report,
                     "the attributes are @fastmath, @tf32, @serial, @cpu_only and @specialize");
        if (looking_at(parser, "(")) abandon(parser);
    }
    return attributes;
}

/* members = element_type ("|" element_type)* */
static Exprs parse_members(Parser *parser) {
    Exprs members = {0};
    do PUSH(members, parse_element_type(parser));
    while (accept(parser, "|"));
    return members;
}

/* variables = ("<" (NAME (":" members | "=" element_type)?),* ">")? */
static void parse_type_variables(Parser *parser, Item *item) {
    if (!accept(parser, "<")) return;
    for (bool first = true; list_continues(parser, ">", &first);) {
        TypeVariable variable = {.name = expect_name(parser, "a type variable")};
        if (accept(parser, ":"))
            variable.members = parse_members(parser);
        else if (accept(parser, "="))
            variable.derived = parse_element_type(parser);
        PUSH(item->variables, variable);
    }
}

/* parameter = ("inout" | "optional" | "given" | "resize")? NAME ":" type */
static void parse_parameter(Parser *parser, Item *item, Role role) {
    static const char *const words[] = {[ROLE_INOUT] = "inout",
                                        [ROLE_OPTIONAL] = "optional",
                                        [ROLE_GIVEN] = "given",
                                        [ROLE_RESIZE] = "resize"};
    Parameter parameter = {.role = role, .doc = parser->token->doc};
    for (int word = ROLE_INOUT; word <= ROLE_RESIZE && following(parser)->kind == TOKEN_NAME; word++) {
        if (!accept(parser, words[word])) continue;
        parameter.role = (Role)word;
        if (item->kind == ITEM_OP && (role == ROLE_INPUT) == (word == ROLE_INOUT)) break;
        error_at(parser->report, parser->token[-1].span, "'%s' can stand only before an op's %s", words[word],
                 word == ROLE_INOUT ? "input" : "output, after '->'");
        abandon(parser);
    }
    parameter.name = expect_name(parser, item->kind == ITEM_STRUCT ? "a field name" : "a parameter name");
    if (parser->token->kind == TOKEN_NAME || looking_at(parser, "*")) {
        error_at(parser->report, parameter.name.span, "the name comes before its type");
        add_help(parser->report, "write x: f32, or x: f32[n] for an array");
        abandon(parser);
    }
    expect(parser, ":");
    parameter.type = parse_type(parser);
    if (item->kind != ITEM_STRUCT && item->parameters.count == MAX_PARAMETERS) {
        error_at(parser->report, parameter.name.span, "'%s' has more than %d parameters", item->name.text,
                 MAX_PARAMETERS);
        add_help(parser->report, "pass several values as one struct");
        abandon(parser);
    }
    PUSH(item->parameters, parameter);
}

static void parse_parameters(Parser *parser, Item *item, const char *opener, const char *closer) {
    expect(parser, opener);
    for (bool first = true; list_continues(parser, closer, &first);)
        parse_parameter(parser, item, ROLE_INPUT);
}

static Name expect_path(Parser *parser) {
    if (parser->token->kind != TOKEN_STRING || !parser->token->text[0])
        fail_expecting(parser, "a path in double quotes");
    return name_of(advance(parser));
}

/* fn = "extern"? "fn" NAME variables "(" parameter,* ")" "->" type ("from" STRING | block) */
static void parse_fn(Parser *parser, Item *item, bool external) {
    if (!external) parse_type_variables(parser, item);
    parse_parameters(parser, item, "(", ")");
    if (!accept(parser, "->")) fail_expecting(parser, "'->' and the type of the result");
    item->type = parse_type(parser);
    if (external) {
        expect(parser, "from");
        item->header = expect_path(parser);
    } else {
        item->body = parse_block(parser);
    }
}

/* op = "op" NAME variables "(" parameter,* ")" ("->" parameter,+)? block */
static void parse_op(Parser *parser, Item *item) {
    parse_type_variables(parser, item);
    parse_parameters(parser, item, "(", ")");
    if (accept(parser, "->")) {
        do parse_parameter(parser, item, ROLE_OPTIONAL);
        while (accept(parser, ",") && !looking_at(parser, "{"));
    }
    item->body = parse_block(parser);
}

static Item *begin_item(Parser *parser, File *file, ItemKind kind, const char *doc) {
    parser->item = NEW(Item, .kind = kind, .name = expect_name(parser, "a name"), .doc = doc, .file = file);
    PUSH(file->items, parser->item);
    return parser->item;
}

static void parse_module(Parser *parser, File *file) {
    Name name = expect_name(parser, "the module's name");
    if (file->module.text) {
        error_at(parser->report, name.span, "this file already has a module name");
        add_note(parser->report, file->module.span, "it is given here");
    }
    file->module = name;
}

/* item = attributes ("module" NAME | op) | "import" STRING | "type" NAME "=" members | fn
 *      | "packed"? "struct" NAME "{" parameter,* "}" | "const" NAME (":" type)? "=" expression */
static void parse_item(Parser *parser, File *file) {
    const Token *start = parser->token;
    SpecializedNames specialized = {0};
    Attributes attributes = parse_attributes(parser, &specialized);
    const char *doc = start->doc ? start->doc : parser->token->doc;
    if (parser->token != start && !looking_at(parser, "op") && !looking_at(parser, "module"))
        error_at(parser->report, span_since(parser, start->span),
                 "attributes can stand only before 'op' or 'module'");
    if (!at_item(parser)) {
        if (parser->token->kind == TOKEN_END) return;
        fail_expecting(parser, "an op, fn, struct, type, const, import or module");
    }
    bool packed = accept(parser, "packed"), external = accept(parser, "extern");
    if (external && !looking_at(parser, "fn")) fail_expecting(parser, "'fn'");
    if (accept(parser, "module")) {
        if (specialized.count)
            error_at(parser->report, specialized.items[0].name.span,
                     "@specialize can stand only before 'op'");
        parse_module(parser, file);
        file->attributes = attributes;
        file->doc = doc;
    } else if (accept(parser, "import")) {
        PUSH(file->import_paths, expect_path(parser));
    } else if (accept(parser, "type")) {
        Item *item = begin_item(parser, file, ITEM_TYPE, doc);
        expect(parser, "=");
        item->members = parse_members(parser);
    } else if (accept(parser, "struct")) {
        Item *item = begin_item(parser, file, ITEM_STRUCT, doc);
        item->packed = packed;
        parse_parameters(parser, item, "{", "}");
    } else if (accept(parser, "const")) {
        Item *item = begin_item(parser, file, ITEM_CONST, doc);
        if (accept(parser, ":")) item->type = parse_type(parser);
        expect(parser, "=");
        item->value = parse_expression(parser);
    } else if (accept(parser, "fn")) {
        parse_fn(parser, begin_item(parser, file, ITEM_FN, doc), external);
    } else {
        expect(parser, "op");
        Item *item = begin_item(parser, file, ITEM_OP, doc);
        item->attributes = attributes;
        item->specialized = specialized;
        parse_op(parser, item);
    }
}

static void try_item(Parser *parser, File *file) {
    jmp_buf recovery;
    parser->recovery = &recovery;
    parser->nesting = 0;
    parser->item = NULL;
    parser->item_start = parser->token;
    if (!setjmp(recovery)) {
        parse_item(parser, file);
    } else {
        if (parser->item) parser->item->broken = true;
        while (parser->token->kind != TOKEN_END && !(parser->token->starts_line && at_item(parser)))
            advance(parser);
    }
    parser->recovery = NULL;
}

File *parse_file(const Source *source, Interner *names, Report *report) {
    File *file = NEW(File, .source = source);
    int errors = report->errors;
    Parser parser = {.token = tokenize(source, names, report).items, .report = report, .names = names};
    file->is_blank = parser.token->kind == TOKEN_END && report->errors == errors;
    while (parser.token->kind != TOKEN_END)
        if (!accept(&parser, ";")) try_item(&parser, file);
    return file;
}
