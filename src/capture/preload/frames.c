#include "frames.h"

#include <sys/sysmacros.h>

/* Far more than real programs have. Past it, every new address is one unknown frame. */
#define MAX_FRAMES (1U << 22)
#define UNKNOWN_FRAME 0

static void clear_frame(void *frame)
{
    image_unref(((CodeFrame *)frame)->image);
}

PreloadFrames *frames_new(Writer *writer, Namer *namer, FramePosition kind)
{
    PreloadFrames *frames = g_new0(PreloadFrames, 1);
    frames->spaces = spaces_new();
    frames->sink = sink_new(writer, namer, kind);
    frames->all = g_array_new(false, false, sizeof(CodeFrame));
    g_array_set_clear_func(frames->all, clear_frame);
    g_array_append_vals(frames->all, &(CodeFrame){image_new(MODULE_UNKNOWN), 0}, 1);
    return frames;
}

void frames_free(PreloadFrames *frames)
{
    sink_free(frames->sink);
    g_array_unref(frames->all);
    idmap_clear(&frames->ids);
    spaces_free(frames->spaces);
    g_free(frames);
}

static ImageAddress map_and_locate(PreloadFrames *frames, PreloadClient *client,
                                   const MapEvent *event)
{
    if (!client->has_space)
        spaces_exec(frames->spaces, client->pid);
    client->has_space = true;
    spaces_map(frames->spaces, client->pid, event);
    return space_locate(spaces_find(frames->spaces, client->pid), event->start);
}

static ClientModule open_module(PreloadFrames *frames, PreloadClient *client, uint32_t index)
{
    SharedModule module = client->shared->modules[index];
    atomic_signal_fence(memory_order_seq_cst); /* only the copy may be read from here on */
    module.path[sizeof module.path - 1] = '\0';
    const MapEvent event = {
        .start = module.start,
        .size_bytes = module.size_bytes,
        .file_offset = module.file_offset,
        .path = module.path,
        .device_major = major(module.device),
        .device_minor = minor(module.device),
        .inode = module.inode,
        .build_id = module.build_id,
        .build_id_bytes = MIN(module.build_id_bytes, sizeof module.build_id),
    };
    const ImageAddress place = map_and_locate(frames, client, &event);
    return (ClientModule){image_ref(place.image), place.address - module.start};
}

static CodeFrame locate(PreloadFrames *frames, PreloadClient *client, uint64_t code)
{
    const uint64_t address = code & CODE_ADDRESS_MASK;
    const uint32_t number = (uint32_t)(code >> CODE_MODULE_SHIFT);
    if (number > SHARED_MAX_MODULES)
        return frames_get(frames, UNKNOWN_FRAME);
    if (number >= client->modules->len)
        g_array_set_size(client->modules, number + 1);
    ClientModule *module = &g_array_index(client->modules, ClientModule, number);
    if (module->image == NULL && number > 0) {
        *module = open_module(frames, client, number - 1);
        if (number == SHARED_MAX_MODULES)
            sink_warn(frames->sink, "A process has run code of 4,096 libraries, which is the "
                                    "limit; that of further ones has no names.");
    } else if (module->image == NULL) {
        /* Code outside any file was made at run time, and a perf map may name it. */
        const MapEvent event = {.start = address, .size_bytes = 1, .path = "//anon"};
        module->image = image_ref(map_and_locate(frames, client, &event).image);
    }
    return (CodeFrame){module->image, address + module->displacement};
}

uint32_t frames_find(PreloadFrames *frames, PreloadClient *client, uint64_t code)
{
    return frames_intern(frames, locate(frames, client, code));
}

uint32_t frames_intern(PreloadFrames *frames, CodeFrame frame)
{
    const uint32_t serial = (uint32_t)image_module(frame.image)->serial;
    if (frames->all->len >= MAX_FRAMES)
        return idmap_find(&frames->ids, frame.address, serial);
    const uint32_t id = idmap_intern(&frames->ids, frame.address, serial, frames->all->len);
    if (id < frames->all->len)
        return id;
    g_array_append_vals(frames->all, &(CodeFrame){image_ref(frame.image), frame.address}, 1);
    if (frames->all->len == MAX_FRAMES)
        sink_warn(frames->sink, "The command's stacks have 4,194,304 different addresses, "
                                "which is the limit; further ones show as [unknown].");
    return id;
}

CodeFrame frames_get(const PreloadFrames *frames, uint32_t frame)
{
    return g_array_index(frames->all, CodeFrame, frame);
}

Stack frames_locate(PreloadFrames *frames, const uint32_t *numbers, uint32_t depth, bool truncated)
{
    for (uint32_t i = 0; i < depth; i++) {
        const CodeFrame frame = frames_get(frames, numbers[i]);
        frames->locations[i] = (Location){image_module(frame.image), frame.address};
    }
    return (Stack){frames->locations, depth, truncated};
}

void frames_advance(PreloadFrames *frames, uint64_t now_ns)
{
    sink_advance(frames->sink, now_ns);
    if (now_ns < frames->tidied_ns + NS_PER_S)
        return;
    frames->tidied_ns = now_ns;
    spaces_tidy(frames->spaces);
}
