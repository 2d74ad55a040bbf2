// A Python extension with a function for each call path of scenes.py, so that a sample's leaf
// tells which stack is right.
#define Py_LIMITED_API 0x03090000
#include <Python.h>
#include <time.h>

// Sleeps for a negative number of microseconds.
static inline __attribute__((always_inline)) void pass(long micros) {
    struct timespec start, now;
    if (micros < 0) {
        PyThreadState *thread = PyEval_SaveThread();
        nanosleep(&(struct timespec){0, -1000 * micros}, NULL);
        PyEval_RestoreThread(thread);
        return;
    }
    clock_gettime(CLOCK_MONOTONIC, &start);
    do {
        for (volatile int i = 0; i < 500; i++) {}
        clock_gettime(CLOCK_MONOTONIC, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 1000 * micros);
}

#define TEN(X, N) X(N##0) X(N##1) X(N##2) X(N##3) X(N##4) X(N##5) X(N##6) X(N##7) X(N##8) X(N##9)
#define ALL(X) TEN(X, 1) TEN(X, 2) TEN(X, 3) TEN(X, 4)
#define DEFINE(N) __attribute__((noipa)) void path_##N(long micros) { pass(micros); }
#define LIST(N) [N] = path_##N,
ALL(DEFINE)
static void (*const paths[])(long) = {ALL(LIST)};

// work(path, micros) calls `on_first(path)` the first time.
static PyObject *work(PyObject *module, PyObject *arguments) {
    static char is_known[sizeof paths / sizeof *paths];
    long path, micros;
    if (!PyArg_ParseTuple(arguments, "ll", &path, &micros)) return NULL;
    if (!is_known[path]) {
        is_known[path] = 1;
        if (!PyObject_CallMethod(module, "on_first", "l", path)) return NULL;
    }
    paths[path](micros);
    Py_IncRef(Py_None);
    return Py_None;
}

static PyObject *call_back(PyObject *module, PyObject *function) {
    Py_DecRef(PyObject_CallNoArgs(function));
    Py_IncRef(Py_None);
    return Py_None;
}

static PyMethodDef methods[] = {{"work", work, METH_VARARGS}, {"call_back", call_back, METH_O}, {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "native", NULL, -1, methods};

PyMODINIT_FUNC PyInit_native(void) { return PyModule_Create(&definition); }
