package io.github.shardedredis.internal.preflight;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

import redis.clients.jedis.Protocol;

import io.github.shardedredis.internal.ledger.Confirmation;
import io.github.shardedredis.internal.ledger.Persistence;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.internal.transport.ServerConnection;
import io.github.shardedredis.shard.ShardNode;

/**
 * How safe a server keeps its keys, and what its permissions leave unprotected.
 *
 * @param deniesSaving whether it may keep snapshots, and cannot be asked for one
 */
record Safekeeping(ShardNode node, Map<String, String> info, Persistence persistence, boolean deniesSaving) {

	static Safekeeping of(ShardNode node, ServerConnection connection, Map<String, String> info) {
		Persistence persistence = Persistence.of(connection, info);
		// A server that allows the command finds fault with its argument instead.
		return new Safekeeping(node, info, persistence,
				(persistence == Persistence.SNAPSHOTS || persistence == Persistence.UNKNOWN)
						&& Replies.isRefusal(connection.ask(Commands.of(Protocol.Command.BGSAVE, "NOT-NOW"))));
	}

	Optional<String> warning() {
		if (!this.deniesSaving) {
			return (this.persistence != Persistence.UNKNOWN) ? Optional.empty()
					: Optional.of("Shard " + this.node + " denies CONFIG GET, so it will be asked for snapshots "
							+ "even if it keeps none. Grant +config|get to spare it those.");
		}
		return Optional.of((this.persistence == Persistence.SNAPSHOTS)
				? "Shard " + this.node
						+ " denies BGSAVE, so the reshard will end only after its next snapshot. Grant +bgsave."
				: "Shard " + this.node + " denies CONFIG GET and BGSAVE, so the reshard waits for its replicas alone. "
						+ "If it keeps snapshots, take one after the reshard: a restart from an earlier one loses keys that have moved.");
	}

	/** Says how this server could lose keys that their present one would not. */
	List<String> obstaclesToKeysOf(Safekeeping source) {
		List<String> lacks = new ArrayList<>();
		if (source.hasReplica() && !hasReplica()) {
			lacks.add("it has no replica. Give it one.");
		}
		if (source.usesDisk() && this.persistence != Persistence.UNKNOWN && !usesDisk()) {
			lacks.add("it keeps nothing on disk. Set its appendonly or save.");
		}
		else if (source.hasLog() && !hasLog()) {
			lacks.add("it has no append-only file. Set its appendonly.");
		}
		else if (source.usesDisk() && this.persistence == Persistence.UNKNOWN && this.deniesSaving) {
			lacks.add("it denies CONFIG GET and BGSAVE, so nothing shows when they are on its disk. "
					+ "Grant those, or set its appendonly. It needs neither if a replica always takes over after a crash.");
		}
		if (eviction().compareTo(source.eviction()) > 0) {
			lacks.add("it may evict them. Give it the same maxmemory and maxmemory-policy, or noeviction.");
		}
		return lacks.stream()
			.map((lack) -> "Keys would be less safe on shard '" + this.node.name() + "' than on '" + source.node.name()
					+ "', since " + lack)
			.toList();
	}

	private boolean hasReplica() {
		return !"0".equals(this.info.getOrDefault("connected_slaves", "0"));
	}

	private boolean hasLog() {
		return "1".equals(this.info.get("aof_enabled"));
	}

	private boolean usesDisk() {
		return this.persistence == Persistence.SNAPSHOTS || hasLog()
				|| (this.persistence == Persistence.UNKNOWN && Confirmation.hasSnapshot(this.info));
	}

	private Eviction eviction() {
		String policy = this.info.getOrDefault("maxmemory_policy", "noeviction");
		if ("noeviction".equals(policy) || "0".equals(this.info.get("maxmemory"))) {
			return Eviction.NONE;
		}
		return policy.startsWith("volatile") ? Eviction.EXPIRING_KEYS : Eviction.ANY_KEY;
	}

	private enum Eviction {

		NONE, EXPIRING_KEYS, ANY_KEY

	}

}
