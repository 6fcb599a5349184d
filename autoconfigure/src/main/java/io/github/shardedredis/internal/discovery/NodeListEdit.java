package io.github.shardedredis.internal.discovery;

import java.util.List;

import org.jspecify.annotations.Nullable;

import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.NodeList;
import io.github.shardedredis.internal.layout.RecordStore;
import io.github.shardedredis.internal.shard.Handshake;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.internal.transport.ServerConnection;
import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.topology.LayoutException;
import io.github.shardedredis.topology.LayoutOptions;

/**
 * Tries an edited node list on the servers, as a start would, while the list in force
 * goes on serving.
 */
public final class NodeListEdit {

	private final NodeList current;

	private final NodeList edited;

	private final Inquiry inquiry;

	public NodeListEdit(NodeList current, NodeList edited, RecordStore store, Workers workers) {
		this.current = current;
		this.edited = edited;
		this.inquiry = Inquiry.of(edited, store, workers, (record) -> {
		});
	}

	NodeList edited() {
		return this.edited;
	}

	/**
	 * Throws unless the edit is safe. Returns the latest record, if one is known.
	 */
	@Nullable LayoutRecord check(@Nullable LayoutRecord known) {
		requireSameOptions();
		List<ShardClient> changed = this.edited.clientsNotIn(this.current).stream().filter(this::mustAnswer).toList();
		changed.forEach((client) -> connect(client, this.inquiry.queries().bystander(client)));
		if (known == null) {
			return null;
		}
		LayoutRecord found = this.inquiry.discovery().discover(known);
		// A start would take whatever ring the addresses lead to, or form a new one.
		LayoutRecord record = found.ringId().equals(known.ringId()) ? found : known;
		changed.forEach((client) -> connect(client, this.inquiry.guard().handshake(client, record)));
		return record;
	}

	private void requireSameOptions() {
		LayoutOptions before = this.current.options();
		LayoutOptions after = this.edited.options();
		if (before.recorded() != after.recorded() || !before.keyPrefix().equals(after.keyPrefix())) {
			throw new LayoutException("sharded.redis.layout-record and key-prefix cannot change in a running instance.",
					"Change them back, or restart it.");
		}
		if (!after.recorded() && !this.edited.ring().placesLike(this.current.ring())) {
			throw new LayoutException(
					"The edit gives keys to other shards, and without the layout record nothing would move them.",
					"Undo it, or restart the instance if those keys may drop out of sight.");
		}
	}

	/**
	 * A new node may be down, as at a start. A shard must not be traded for settings that
	 * do not work, nor for a server that nobody has seen.
	 */
	private boolean mustAnswer(ShardClient client) {
		ShardClient before = this.current.find(client.name());
		return before != null
				&& (before.state() == ShardState.UP || !before.node().location().equals(client.node().location()));
	}

	private static void connect(ShardClient client, Handshake handshake) {
		try (ServerConnection connection = client.connect(handshake)) {
			if (ShardClient.isReplica(connection)) {
				throw new LayoutException(
						"The server of node " + client.node() + " is a replica, which takes no writes.",
						"Give the node its primary's address, and list this one under the node's replicas.");
			}
		}
		client.up();
	}

}
