package io.github.shardedredis.shard;

import java.time.Instant;

import org.jspecify.annotations.Nullable;

/**
 * A snapshot of one shard's state and load. Taking one does no I/O.
 *
 * @param name the shard's name
 * @param location its configured address and database
 * @param state how it is doing
 * @param since when it entered that state
 * @param problem what is wrong, unless it is up
 * @param queued calls that are waiting to be sent or answered, blocking ones aside
 * @param poolActive pooled connections in use
 * @param poolIdle pooled connections not in use
 * @param blocked blocking commands that are waiting
 */
public record ShardStatus(String name, String location, ShardState state, Instant since, @Nullable String problem,
		int queued, int poolActive, int poolIdle, int blocked) {
}
