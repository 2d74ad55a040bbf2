/* The collector that Intel's ittnotify loads into a program. It sends pause, resume and detach to
 * pitot's control socket, and returns once they have taken effect. */
#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

/* A recorder that has been suspended must not hang the program. */
static const struct timeval patience = {.tv_sec = 10};

static void request(const char *line) {
    const char *name = getenv("PITOT_CONTROL");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (!name || strlen(name) >= sizeof address.sun_path) return;
    /* After a leading NUL, the name is in the abstract namespace. */
    memcpy(address.sun_path + 1, name, strlen(name));
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name);

    int programs_errno = errno, fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), failed;
    if (fd >= 0) {
        char reply;
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
        while ((failed = connect(fd, (struct sockaddr *)&address, size)) && errno == EINTR) {}
        if (!failed && send(fd, line, strlen(line), MSG_NOSIGNAL) > 0)
            while (recv(fd, &reply, 1, 0) < 0 && errno == EINTR) {}
        close(fd);
    }
    errno = programs_errno;
}

void __itt_pause(void) { request("{\"action\":\"pause\",\"origin\":\"itt\"}\n"); }
void __itt_resume(void) { request("{\"action\":\"resume\",\"origin\":\"itt\"}\n"); }
void __itt_detach(void) { request("{\"action\":\"stop\",\"origin\":\"itt\"}\n"); }

/* The other scope is an accelerator, which pitot does not sample. */
enum { HOST_SCOPE = 1 << 0 };
void __itt_pause_scoped(int scope) { if (scope & HOST_SCOPE) __itt_pause(); }
void __itt_resume_scoped(int scope) { if (scope & HOST_SCOPE) __itt_resume(); }

/* As much of ittnotify's table of functions, and of what leads to it, as is needed here. */
struct function {
    const char *name;
    void **pointer, *initialiser, *absent;
    int group;
};

struct client {
    unsigned char magic[8];
    long version[3], state[3];
    pthread_mutex_t lock;
    void *library, *error_handler, *paths;
    struct function *functions;
};

void *task_function(const char *name, void *client);

/* Without this, ittnotify looks up each of its functions here and reports every one that is
 * missing to its user, such as an OpenMP runtime. */
void __itt_api_init(struct client *client, int groups) {
    enum { CONTROL_GROUP = 1 << 1, STRUCTURE_GROUP = 1 << 12 };
    for (struct function *function = client->functions; function && function->name; function++) {
        void *found = groups & STRUCTURE_GROUP ? task_function(function->name, client) : NULL;
        if (!found) found = function->absent;
        if (groups & CONTROL_GROUP) {
            if (!strcmp(function->name, "__itt_pause")) found = __itt_pause;
            if (!strcmp(function->name, "__itt_resume")) found = __itt_resume;
            if (!strcmp(function->name, "__itt_detach")) found = __itt_detach;
            if (!strcmp(function->name, "__itt_pause_scoped")) found = __itt_pause_scoped;
            if (!strcmp(function->name, "__itt_resume_scoped")) found = __itt_resume_scoped;
        }
        *function->pointer = found;
    }
}
