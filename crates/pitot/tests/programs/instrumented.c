/* Asks through the ITT API for `wanted` alone to be sampled. */
#include "timed.h"
#include <ittnotify.h>

KEEP void set_up(void) { SPIN(0.05); }
KEEP void wanted(void) { spin_for_samples(0.1); }
KEEP void write_out(void) { SPIN(0.06); }

int main(void) {
    __itt_domain *domain = __itt_domain_create("solver");
    for (int step = 0; step < 3; step++) {
        set_up();
        step ? __itt_resume() : __itt_resume_scoped(__itt_collection_scope_all);
        __itt_pause_scoped(__itt_collection_scope_offload);
        __itt_task_begin(domain, __itt_null, __itt_null, __itt_string_handle_create("step"));
        wanted();
        __itt_task_end(domain);
        step ? __itt_pause_scoped(__itt_collection_scope_host) : __itt_pause();
        __itt_resume_scoped(__itt_collection_scope_offload);
        write_out();
    }
    return 0;
}
