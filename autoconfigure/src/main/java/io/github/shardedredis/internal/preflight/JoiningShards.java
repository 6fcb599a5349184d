package io.github.shardedredis.internal.preflight;

import java.util.List;
import java.util.Map;
import java.util.Objects;

import redis.clients.jedis.Protocol;

import io.github.shardedredis.internal.layout.KeyspaceEvents;
import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.NodeList;
import io.github.shardedredis.internal.reshard.ShardTasks;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Link;
import io.github.shardedredis.internal.transport.Replies;

/**
 * Gives the shards that join what the application has left on the others: its scripts,
 * its functions and its keyspace events.
 */
record JoiningShards(NodeList nodes, ShardTasks tasks, LayoutRecord record, List<String> names) {

	/** It can be repeated. */
	void equip(List<byte[]> scripts) {
		if (this.names.isEmpty()) {
			return;
		}
		Example example = this.tasks.call(this.record, this.record.live().get(0), Example::of);
		this.names.forEach((name) -> this.tasks.run(this.record, name, (connection) -> {
			// A refusal only means that callers get NOSCRIPT, as they do after a restart.
			scripts.forEach((code) -> connection.ask(Commands.of(Protocol.Command.SCRIPT, "LOAD", code)));
			example.libraries().forEach((code) -> connection.call(Protocol.Command.FUNCTION, "LOAD", "REPLACE", code));
			if (!example.events().isEmpty()) {
				KeyspaceEvents.add(example.events(), this.nodes.client(name), connection);
			}
		}));
	}

	/** Returns -1 for a server that knows no functions. */
	static int countLibraries(Map<String, String> info) {
		return Integer.parseInt(info.getOrDefault("number_of_libraries", "-1"));
	}

	/** Returns the code of each library, which unlike a dump suits any version. */
	static List<byte[]> libraries(Link server) {
		return (countLibraries(server.info()) <= 0) ? List.of()
				: Replies.list(server.call(Protocol.Command.FUNCTION, "LIST", "WITHCODE"))
					.stream()
					.map((library) -> Replies.bytes(Replies.fields(library).get("library_code")))
					.toList();
	}

	/** What a shard of the ring has. */
	private record Example(List<byte[]> libraries, String events) {

		/**
		 * Spring turns keyspace events on once, at start-up, on the shards of that time.
		 * Where {@code CONFIG} is denied it could not have.
		 */
		static Example of(Link server) {
			return new Example(JoiningShards.libraries(server),
					Objects.requireNonNullElse(server.setting(KeyspaceEvents.SETTING), ""));
		}

	}

}
