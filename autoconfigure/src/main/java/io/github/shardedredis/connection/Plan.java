package io.github.shardedredis.connection;

import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.shard.internal.ShardSession;

/**
 * What one command becomes under one layout.
 */
sealed interface Plan {

	/** One command for one shard. It can be routed again by itself if it was not sent. */
	record Send(ShardSession session, CommandArguments command) implements Plan {
	}

	/**
	 * Commands that can go out together, and how their replies make one. The merge is
	 * given an exception for each part that failed.
	 */
	record Split(List<Send> parts, Function<@Nullable Object[], @Nullable Object> merge) implements Plan {
	}

	/**
	 * Steps that wait for each other or for the server, and route themselves. A pipeline
	 * finishes what came before, and then runs them alone.
	 */
	record Procedure(Supplier<@Nullable Object> steps) implements Plan {
	}

}
