// Keeps a JVM from starting for a second of CPU time: as a program that embeds it, or as its agent.
#include <jni.h>
#include <time.h>

static void delay(void) {
    while (clock() < CLOCKS_PER_SEC)
        for (volatile int i = 0; i < 100000; i++) {}
}

#ifdef AGENT
jint Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    delay();
    return 0;
}
#else
int main(void) {
    JavaVM *vm;
    JNIEnv *env;
    delay();
    JavaVMInitArgs options = {JNI_VERSION_1_8, 1, &(JavaVMOption){"-Djava.class.path=."}};
    if (JNI_CreateJavaVM(&vm, (void **)&env, &options)) return 1;
    jclass chain = (*env)->FindClass(env, "Chain"), string = (*env)->FindClass(env, "java/lang/String");
    jmethodID method = (*env)->GetStaticMethodID(env, chain, "main", "([Ljava/lang/String;)V");
    (*env)->CallStaticVoidMethod(env, chain, method, (*env)->NewObjectArray(env, 1, string, (*env)->NewStringUTF(env, "0.3")));
    return (*env)->ExceptionCheck(env);
}
#endif
