#include "ui/http/connections.h"

#include <pthread.h>
#include <sys/socket.h>
#include <utlist.h>

#include "common/memory.h"

struct connection {
	int fd;
	bool busy;
	bool evicted;
	struct connection *prev;
	struct connection *next;
};

struct connections {
	pthread_mutex_t lock;
	struct connection *list; /* the longest quiet first */
	size_t open_count;       /* without the evicted */
	size_t open_max;
};

struct connections *connections_new(size_t open_max)
{
	struct connections *connections = memory_new(sizeof(*connections));

	pthread_mutex_init(&connections->lock, NULL);
	connections->open_max = open_max;
	return connections;
}

void connections_free(struct connections *connections)
{
	if (!connections)
		return;
	pthread_mutex_destroy(&connections->lock);
	free(connections);
}

static void evict_one(struct connections *connections)
{
	struct connection *connection;

	DL_FOREACH(connections->list, connection) {
		if (connection->busy || connection->evicted)
			continue;
		/* Its thread sees the end of the stream, and closes it. */
		shutdown(connection->fd, SHUT_RDWR);
		connection->evicted = true;
		connections->open_count--;
		return;
	}
}

struct connection *connections_add(struct connections *connections, int fd)
{
	struct connection *connection = memory_new(sizeof(*connection));

	connection->fd = fd;
	pthread_mutex_lock(&connections->lock);
	DL_APPEND(connections->list, connection);
	if (++connections->open_count > connections->open_max)
		evict_one(connections);
	pthread_mutex_unlock(&connections->lock);
	return connection;
}

void connections_remove(struct connections *connections, struct connection *connection)
{
	pthread_mutex_lock(&connections->lock);
	DL_DELETE(connections->list, connection);
	if (!connection->evicted)
		connections->open_count--;
	pthread_mutex_unlock(&connections->lock);
	free(connection);
}

void connections_set_busy(struct connections *connections, struct connection *connection, bool busy)
{
	pthread_mutex_lock(&connections->lock);
	connection->busy = busy;
	DL_DELETE(connections->list, connection);
	DL_APPEND(connections->list, connection);
	pthread_mutex_unlock(&connections->lock);
}
