/* A flame graph in one SVG file. It is whole without its script, which adds zoom and search. */
#include <math.h>

#include "../header.h"
#include "drilltop/base/text.h"
#include "drilltop/report/changes.h"
#include "exporters.h"

#define IMAGE_PX 1200
#define MARGIN_PX 10
#define GRAPH_PX (IMAGE_PX - 2 * MARGIN_PX)
#define HEADER_PX 76
#define FOOTER_PX 28
#define ROW_PX 17
#define CHARACTER_PX 7.3
#define CHARACTER_TEXT G_STRINGIFY(CHARACTER_PX)
/* Narrower frames are left out, which bounds the file by the depth alone. */
#define MIN_FRAME_PX 0.1

static const char style[] = "text { font: 12px 'DejaVu Sans Mono', Menlo, Consolas, monospace; }\n"
                            "#frames g, .button { cursor: pointer; }\n"
                            "#frames g:hover rect { stroke: #000; }\n"
                            ".match rect { fill: #e070e0; }\n";

/* Names reach it only as the text of elements, never as code. */
static const char script[] =
    "const $ = id => document.getElementById(id);\n"
    "const frames = [...$('frames').children].map(g => {\n"
    "  const [title, rect, text] = g.children;\n"
    "  return {g, rect, text, title: title.textContent, name: g.dataset.name,\n"
    "          x: +rect.getAttribute('x'), width: +rect.getAttribute('width')};\n"
    "});\n"
    "function zoom(to) {\n"
    "  const all = frames[0], scale = all.width / to.width;\n"
    "  for (const f of frames) {\n"
    "    const left = Math.max(f.x, to.x), right = Math.min(f.x + f.width, to.x + to.width);\n"
    "    f.g.style.display = right - left > 0.01 ? '' : 'none';\n"
    "    const x = all.x + (left - to.x) * scale, width = Math.max(right - left, 0) * scale;\n"
    "    const room = Math.floor((width - 6) / " CHARACTER_TEXT ");\n"
    "    f.rect.setAttribute('x', x);\n"
    "    f.rect.setAttribute('width', width);\n"
    "    f.text.setAttribute('x', x + 3);\n"
    "    f.text.textContent =\n"
    "      room < 3 ? '' : f.name.length <= room ? f.name : f.name.slice(0, room - 2) + '..';\n"
    "  }\n"
    "}\n"
    "function search(term) {\n"
    "  let covered = 0, end = 0;\n"
    "  for (const f of frames) {\n"
    "    const match = term != '' && f.name.toLowerCase().includes(term.toLowerCase());\n"
    "    if (f.g.classList.toggle('match', match) && f.x > end - 0.01) {\n"
    "      covered += f.width;\n"
    "      end = f.x + f.width;\n"
    "    }\n"
    "  }\n"
    "  const percent = (100 * covered / frames[0].width).toFixed(1);\n"
    "  $('search').textContent = term ? `${term}: ${percent}%` : 'Search';\n"
    "}\n"
    "for (const f of frames) {\n"
    "  f.g.onclick = () => zoom(f);\n"
    "  f.g.onmouseover = () => $('detail').textContent = f.title;\n"
    "}\n"
    "$('reset').onclick = () => zoom(frames[0]);\n"
    "$('search').onclick = () => search(prompt('Search for') || '');\n";

static char *escape(const char *raw)
{
    g_autofree char *safe = text_safe(raw, false);
    return g_markup_escape_text(safe, -1);
}

/* Grey for processes, blue for the kernel, green where inlined, else warm; shaded by name. */
static uint32_t frame_colour(const CallNode *node)
{
    const uint32_t shade = (g_str_hash(node->name) * 2654435761U >> 16) % 64;
    if (node->function == NULL)
        return 0xd0d0d0;
    if (function_is_kernel(node->function))
        return 0x78a8f0 + shade * 0x010100;
    if (node->function->inlined)
        return 0x88d090 + shade * 0x010000;
    return 0xf88850 + shade * 3 / 2 * 0x000100;
}

/* Red where it grew and blue where it shrank, deeper for more; grey where that may be noise. */
static uint32_t change_colour(const NodeChange *change)
{
    if (change->verdict != VERDICT_REAL)
        return 0xdcdcdc;
    const double part = fabs(change->after - change->before) / fmax(change->after, change->before);
    const uint32_t pale = (uint32_t)(200 - 110 * sqrt(part));
    return change->after > change->before ? 0xff0000 + pale * 0x000101 : 0x0014ff + pale * 0x010100;
}

/* `change` is NULL in a plain flame graph. */
static void put_frame(FILE *file, const Window *window, const CallNode *node,
                      const NodeChange *change, double x_px, uint32_t y_px)
{
    const uint64_t whole = tally_totals(window->tally)->weight;
    const double share = whole > 0 ? (double)node->total / (double)whole : 1;
    const double width_px = share * GRAPH_PX;
    const double room = (width_px - 6) / CHARACTER_PX;
    g_autofree char *safe = text_safe(node->name, false);
    g_autofree char *cut = room >= 3 ? text_cut(safe, (size_t)room, "..") : g_strdup("");
    g_autofree char *label = g_markup_escape_text(cut, -1);
    g_autofree char *name = escape(node->name);
    g_autofree char *module = escape(node->function != NULL ? node->function->module : "");

    fprintf(file, "<g data-name=\"%s\"><title>%s%s%s%s (%s, %.2f%%)", name, name,
            function_marks(node->function), module[0] != '\0' ? " in " : "", module,
            unit_format(window->query.profile->unit, (double)node->total, false).text, 100 * share);
    if (change != NULL)
        fprintf(file, ", %s, %s", diff_format_ratio(change->before, change->after).text,
                diff_verdict_name(change->verdict));
    fprintf(
        file,
        "</title><rect x=\"%.3f\" y=\"%u\" width=\"%.3f\" height=\"%d\" rx=\"2\" fill=\"#%06x\"/>"
        "<text x=\"%.1f\" y=\"%u\">%s</text></g>\n",
        x_px, y_px, width_px, ROW_PX - 1,
        change != NULL ? change_colour(change) : frame_colour(node), x_px + 3, y_px + 12, label);
}

static void put_heading(FILE *file, const Window *window, const char *legend, uint32_t height_px)
{
    const Run *run = store_run(window->store);
    g_autofree char *scope = run_scope_without_arguments(run);
    g_autofree char *title = g_strdup_printf("%s: %s%s", run->host, scope, legend);
    g_autofree char *range = window_describe_range(window->store, window->query.window);
    g_autofree char *samples = window_describe_samples(window);
    const char *lines[] = {title, range, samples};

    fprintf(file,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\""
            " viewBox=\"0 0 %d %u\">\n<style>\n%s</style>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fafafa\"/>\n",
            IMAGE_PX, height_px, IMAGE_PX, height_px, style);
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        g_autofree char *line = escape(lines[i]);
        fprintf(file, "<text x=\"%d\" y=\"%zu\">%s</text>\n", MARGIN_PX, 22 + i * ROW_PX, line);
    }
    fprintf(file,
            "<g class=\"button\" text-anchor=\"end\" fill=\"#2050b0\">"
            "<text id=\"reset\" x=\"%d\" y=\"39\">Reset zoom</text>"
            "<text id=\"search\" x=\"%d\" y=\"56\">Search</text></g>\n"
            "<text id=\"detail\" x=\"%d\" y=\"%u\"></text>\n",
            IMAGE_PX - MARGIN_PX, IMAGE_PX - MARGIN_PX, MARGIN_PX, height_px - 10);
}

static void put_graph(FILE *file, const Window *window, const CallTree *tree,
                      const NodeChange *changes)
{
    const double px_per_weight = GRAPH_PX / (double)MAX(tree->nodes[CALL_ROOT].total, 1);
    const double least = MIN_FRAME_PX / px_per_weight;
    uint32_t top = 0;
    for (uint32_t i = 0; i < tree->count; i++)
        if ((double)tree->nodes[i].total >= least)
            top = MAX(top, tree->nodes[i].depth);

    put_heading(file, window,
                changes != NULL ? " (red grew, blue shrank, grey shows no real change)" : "",
                HEADER_PX + (top + 1) * ROW_PX + FOOTER_PX);
    fputs("<g id=\"frames\">\n", file);
    /* For each depth, the weight to the left of the next frame. */
    g_autofree uint64_t *offsets = g_new0(uint64_t, top + 2);
    uint32_t index = CALL_ROOT;
    do {
        const CallNode *node = &tree->nodes[index];
        const bool visible = index == CALL_ROOT || (double)node->total >= least;
        if (visible) {
            put_frame(file, window, node, changes != NULL ? &changes[index] : NULL,
                      MARGIN_PX + (double)offsets[node->depth] * px_per_weight,
                      HEADER_PX + (top - node->depth) * ROW_PX);
            offsets[node->depth + 1] = offsets[node->depth];
            offsets[node->depth] += node->total;
        }
        index = calltree_next(tree, index, visible);
    } while (index != CALL_NONE);
    fprintf(file, "</g>\n<script><![CDATA[\n{\n%s}\n]]></script>\n</svg>\n", script);
}

void flamegraph_write(FILE *file, const Export *export)
{
    const Window *window = export->window;
    g_autoptr(CallTree) tree = calltree_top_down(window->tally, true);
    put_graph(file, window, tree, NULL);
}

void report_diff_flame(FILE *file, const Window *before, const Window *after)
{
    const Diff diff = windows_to_diff(before, after);
    g_autoptr(CallTree) tree = calltree_top_down(after->tally, true);
    g_autofree NodeChange *changes = diff_tree(&diff, tree);
    put_graph(file, after, tree, changes);
}
