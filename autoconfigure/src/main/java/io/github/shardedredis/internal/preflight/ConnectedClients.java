package io.github.shardedredis.internal.preflight;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;

import io.github.shardedredis.internal.layout.ClientName;
import io.github.shardedredis.internal.layout.ConnectedInstance;
import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.ListedClient;
import io.github.shardedredis.internal.layout.RecordFormat;
import io.github.shardedredis.internal.reshard.ShardTasks;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.transport.ServerConnection;
import io.github.shardedredis.reshard.Obstacle;
import io.github.shardedredis.ring.HashRing;

/**
 * Finds the clients of a shard that would not follow a reshard: strangers, and instances
 * that cannot serve by the new layout.
 *
 * @param own what this instance's connections are called
 * @param joining the shards that the reshard adds
 */
record ConnectedClients(LayoutRecord record, HashRing target, ClientName own, List<String> joining, Findings findings) {

	private static final long NAMING_MILLIS = 200;

	private static final int MAX_NAMED_CLIENTS = 10;

	void check(ShardClient client, ServerConnection connection) {
		List<ListedClient> peers = ListedClient.listedBy(connection);
		checkStrangers(client, connection, peers);
		checkInstances(peers);
	}

	private void checkStrangers(ShardClient client, ServerConnection connection, List<ListedClient> peers) {
		Predicate<ListedClient> strange = (peer) -> peer.isStranger(client.node(), this.record);
		Map<String, ListedClient> suspects = peers.stream()
			.filter(strange)
			.collect(Collectors.toMap(ListedClient::id, Function.identity()));
		if (!suspects.isEmpty() && this.findings.counts(Obstacle.OTHER_CLIENTS)) {
			Map<Boolean, List<ListedClient>> byMonitoring = lookAgain(connection,
					strange.and((peer) -> suspects.containsKey(peer.id())))
				.stream()
				.collect(Collectors.partitioningBy(
						(peer) -> peer.monitoring() && Objects.requireNonNull(suspects.get(peer.id())).monitoring()));
			List<ListedClient> monitors = firstFew(byMonitoring.getOrDefault(true, List.of()));
			List<ListedClient> strangers = firstFew(byMonitoring.getOrDefault(false, List.of()));
			if (!monitors.isEmpty()) {
				this.findings.warn("These clients of shard " + client.node() + " seem only to monitor it: " + monitors
						+ ". Stop any that also uses keys, since it would not follow them.");
			}
			if (!strangers.isEmpty()) {
				this.findings.object(Obstacle.OTHER_CLIENTS,
						"Other clients, which would not follow the keys, are connected to shard " + client.node() + ": "
								+ strangers + ". Stop them, unless they use no keys.");
			}
		}
	}

	/** A connection that is still logging in has no name yet. */
	private static List<ListedClient> lookAgain(ServerConnection connection, Predicate<ListedClient> suspect) {
		while (true) {
			boolean running = Waits.pause(NAMING_MILLIS);
			List<ListedClient> left = ListedClient.listedBy(connection).stream().filter(suspect).toList();
			if (!running || left.stream().noneMatch(ListedClient::loggingIn)) {
				return left;
			}
		}
	}

	private void checkInstances(List<ListedClient> peers) {
		if (ShardTasks.hasOlderInstance(peers, this.record)) {
			this.findings.object(Obstacle.OTHER_NODE_LIST,
					"An instance of an earlier version is connected, which cannot read the new layout and would stop serving. Upgrade every instance first: "
							+ instances(peers, (name) -> name.format() < RecordFormat.NEWEST) + ".");
		}
		List<ConnectedInstance> behind = instances(peers,
				(name) -> !name.knows().equals(this.own.knows()) && !name.wants().equals(this.target.fingerprint()));
		if (!behind.isEmpty() && !this.joining.isEmpty()) {
			this.findings.object(Obstacle.OTHER_NODE_LIST,
					"An instance with another node list is connected, and would stop serving if it lacks "
							+ this.joining + ". Deploy this configuration first to " + behind + ".");
		}
	}

	private List<ConnectedInstance> instances(List<ListedClient> peers, Predicate<ClientName> chosen) {
		return firstFew(ConnectedInstance.of(
				peers.stream().filter((peer) -> peer.serving(this.record).filter(chosen).isPresent()).toList(),
				this.own));
	}

	private static <T> List<T> firstFew(List<T> clients) {
		return clients.stream().limit(MAX_NAMED_CLIENTS).toList();
	}

}
