#undef assert
#ifdef NDEBUG
#define assert(test) ((void)0)
#else
void __p3t_assertion(const char *);
#define assert(test) ((test) ? (void)0 : __p3t_assertion(#test))
#endif
#define static_assert _Static_assert
