#include "rule.h"

#include "cfi.h"

#include <elf.h>
#include <string.h>

Rule rule_frameless(const Arch *arch, int32_t pushed_bytes)
{
    Rule rule = rule_new(RULE_STEP);
    if (arch->link_register != NO_REGISTER) {
        rule.cfa = value_of(arch->stack_pointer, pushed_bytes);
        rule.return_address = value_of(arch->link_register, 0);
    } else {
        rule.cfa = value_of(arch->stack_pointer, pushed_bytes + arch->word_bytes);
        rule.return_address = value_at(BASE_CFA, -arch->word_bytes);
    }
    return rule;
}

/*
 * These move to a thread's system stack, and are its root: what called them is on another stack.
 * Where the first two keep a record, as they do on x86-64 since Go 1.21, it leads back there.
 */
static Rule rule_for_go_switch(const Arch *arch, const GoFrame *frame)
{
    const char *name = frame->assembly_name;
    const bool comes_back =
        strcmp(name, "runtime.systemstack") == 0 || strcmp(name, "runtime.asmcgocall") == 0;
    if (strcmp(name, "runtime.mcall") == 0 || strcmp(name, "runtime.morestack") == 0 ||
        strcmp(name, "runtime.clone") == 0 || strcmp(name, "gogo") == 0 ||
        (comes_back && frame->frame_bytes == 0))
        return rule_new(RULE_ROOT);
    Rule rule = frame->frame_bytes == 0 ? rule_frameless(arch, 0) : rule_new(RULE_FRAME_POINTER);
    if (comes_back)
        rule.root_if_zero = arch->frame_pointer;
    return rule;
}

static Rule rule_for_go(const Arch *arch, const GoFrame *frame)
{
    if (frame->is_outermost)
        return rule_new(RULE_ROOT);
    if (frame->switches_stack)
        return rule_for_go_switch(arch, frame);
    const int32_t frame_bytes = (int32_t)frame->frame_bytes;
    Rule rule = rule_frameless(arch, frame_bytes);
    /* A signal handler makes this look as if the interrupted instruction had called it. */
    rule.interrupts = strcmp(frame->assembly_name, "runtime.asyncPreempt") == 0;
    if (frame_bytes == 0 || arch->machine == EM_386)
        return rule;
    rule.has_record = true;
    if (arch->link_register != NO_REGISTER) {
        /* The return address is the frame's lowest word, and the saved pointer lies below it. */
        rule.return_address = value_at(BASE_CFA, -frame_bytes);
        rule.record_offset = -frame_bytes - arch->word_bytes;
    } else {
        rule.record_offset = -2 * arch->word_bytes;
    }
    rule_save(&rule, arch->frame_pointer, value_at(BASE_CFA, rule.record_offset));
    return rule;
}

bool rule_from_tables(const Arch *arch, CodeSite site, Rule *rule, AddressRange *row)
{
    GoFrame frame;
    if (image_go_frame(site.image, site.address, &frame)) {
        *rule = rule_for_go(arch, &frame);
        *row = frame.row;
        return true;
    }
    g_auto(FrameDescription) entry = {0};
    return image_frame_description(site.image, site.address, &entry) &&
           cfi_rule(arch, &entry, site.address, rule, row);
}

Rule rule_from_code(const Arch *arch, CodeSite site)
{
    if (image_is_entry(site.image, site.address))
        return rule_new(RULE_ROOT);
    uint8_t code[CODE_BEFORE_BYTES + CODE_AFTER_BYTES] = {0};
    const uint64_t next = site.address + !site.is_exact;
    /* The segment may begin among the bytes before. */
    size_t before = CODE_BEFORE_BYTES;
    while (before > 0 &&
           image_read(site.image, next - before, code + CODE_BEFORE_BYTES - before, before) == 0)
        before--;
    image_read(site.image, next, code + CODE_BEFORE_BYTES, CODE_AFTER_BYTES);
    Rule rule;
    return arch->recognise(code + CODE_BEFORE_BYTES, site, &rule) ? rule
                                                                  : rule_new(RULE_FRAME_POINTER);
}
