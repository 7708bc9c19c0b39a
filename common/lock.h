/* Mutexes that are held for a scope. */
#pragma once

#include <pthread.h>

#include "common/memory.h"

/* Its holder runs with the priority of whoever waits for it. */
static inline void lock_init(pthread_mutex_t *lock)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(lock, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

static inline pthread_mutex_t *lock_take(pthread_mutex_t *lock)
{
	pthread_mutex_lock(lock);
	return lock;
}

static inline void lock_releasep(pthread_mutex_t **lock)
{
	pthread_mutex_unlock(*lock);
}

#define LOCKED(lock) CLEANUP(lock_releasep) __attribute__((unused)) pthread_mutex_t *held_ = lock_take(lock)
