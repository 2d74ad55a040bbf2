/* Finds functions in the loaded modules. `dlsym` would allocate, take a lock, change what `dlerror`
 * says, and need a library that the program may not have. */
#include "library.h"

#include <link.h>
#include <sys/auxv.h>

/* The loader's list for debuggers, as glibc and as musl offer it. */
#pragma weak _r_debug
extern struct r_debug _r_debug;
extern struct r_debug *_dl_debug_addr __attribute__((weak));
extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));

enum { MAX_ALLOCATORS = 4, HIDDEN_VERSION = 0x8000 };

/* The modules that have a `malloc`. Each one's code lies before its dynamic section. */
static struct { uintptr_t start, end; } allocators[MAX_ALLOCATORS];

static const struct link_map *first_module(void) { return &_dl_debug_addr ? _dl_debug_addr->r_map : _r_debug.r_map; }

static const struct link_map *own_module(void) {
    const struct link_map *module = first_module();
    while (module->l_ld != _DYNAMIC) module = module->l_next;
    return module;
}

static void *table(const struct link_map *module, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        /* glibc adds the base where it can write, and musl never does. */
        uintptr_t address = entry->d_un.d_ptr;
        if (entry->d_tag == tag) return (void *)(address < module->l_addr ? address + module->l_addr : address);
    }
    return NULL;
}

/* The symbols that a module may define, or only those with the hash of `name` if it is given. */
static void candidates(const struct link_map *module, const char *name, uint32_t *first, uint32_t *end) {
    const uint32_t *gnu = table(module, DT_GNU_HASH), *plain = table(module, DT_HASH);
    *first = 0, *end = plain ? plain[1] : 0;
    if (!name || !gnu || !gnu[0]) return;
    uint32_t hash = 5381;
    while (*name) hash = 33 * hash + (unsigned char)*name++;
    const uint32_t *buckets = gnu + 4 + 2 * gnu[2], *chains = buckets + gnu[0] - gnu[1];
    *first = *end = buckets[hash % gnu[0]];
    if (*first)
        while (!(chains[(*end)++] & 1)) {}
}

static const Elf64_Sym *definition(const struct link_map *module, const char *name) {
    const Elf64_Sym *symbols = table(module, DT_SYMTAB);
    const uint16_t *versions = table(module, DT_VERSYM);
    const char *strings = table(module, DT_STRTAB);
    uint32_t index, end;
    for (candidates(module, name, &index, &end); index < end; index++) {
        const Elf64_Sym *symbol = &symbols[index];
        const char *rest = after(strings + symbol->st_name, name);
        int is_default = !versions || !(versions[index] & HIDDEN_VERSION);
        if (rest && !*rest && is_default && symbol->st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL) return symbol;
    }
    return NULL;
}

static void *function_from(const struct link_map *module, const char *name) {
    for (; module; module = module->l_next) {
        const Elf64_Sym *symbol = definition(module, name);
        if (!symbol) continue;
        uintptr_t address = module->l_addr + symbol->st_value;
        if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC) return (void *)address;
        return ((void *(*)(unsigned long, void *))address)(getauxval(AT_HWCAP), NULL);
    }
    return NULL;
}

void *next_function(const char *name) { return function_from(own_module()->l_next, name); }
void *any_function(const char *name) { return function_from(first_module(), name); }

int is_defined_earlier(const char *name) {
    for (const struct link_map *module = first_module(); module->l_ld != _DYNAMIC; module = module->l_next)
        if (definition(module, name)) return 1;
    return 0;
}

/* Whether, without this library, a library whose file's name starts so would define it. */
int is_next_in(const char *name, const char *library) {
    const struct link_map *module = first_module();
    while (module && (module->l_ld == _DYNAMIC || !definition(module, name))) module = module->l_next;
    for (const char *rest = module ? module->l_name : ""; *rest; rest++)
        if (*rest == '/' && after(rest + 1, library)) return 1;
    return 0;
}

void find_allocators(void) {
    int count = 0;
    for (const struct link_map *module = own_module()->l_next; module && count < MAX_ALLOCATORS; module = module->l_next) {
        if (!definition(module, "malloc")) continue;
        allocators[count].start = module->l_addr;
        allocators[count++].end = (uintptr_t)module->l_ld;
    }
}

int allocator_at(uintptr_t address) {
    for (int index = 0; index < MAX_ALLOCATORS; index++)
        if (allocators[index].start <= address && address < allocators[index].end) return index + 1;
    return 0;
}

int is_in_own_library(uintptr_t address) { return (uintptr_t)&__ehdr_start <= address && address < (uintptr_t)_DYNAMIC; }

/* The loader passes over a symbol without a value. The table is in this library's first segment. */
void withdraw_symbols(const char *prefix) {
    const Elf64_Phdr *segment = (const void *)((const char *)&__ehdr_start + __ehdr_start.e_phoff);
    while (segment->p_type != PT_LOAD) segment++;
    if (segment->p_flags != PF_R || SYSTEM_CALL(SYS_mprotect, &__ehdr_start, segment->p_memsz, PROT_READ | PROT_WRITE)) return;
    const struct link_map *own = own_module();
    Elf64_Sym *symbols = table(own, DT_SYMTAB);
    const char *strings = table(own, DT_STRTAB);
    uint32_t index, end;
    for (candidates(own, NULL, &index, &end); index < end; index++)
        if (after(strings + symbols[index].st_name, prefix)) symbols[index].st_value = symbols[index].st_shndx = 0;
    SYSTEM_CALL(SYS_mprotect, &__ehdr_start, segment->p_memsz, PROT_READ);
}
