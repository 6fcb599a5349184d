package io.github.shardedredis.topology.internal;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.BiFunction;

import org.apache.commons.codec.digest.DigestUtils;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.util.Assert;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.ring.Shard;
import io.github.shardedredis.shard.ShardNode;
import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.shard.internal.Handshake;
import io.github.shardedredis.shard.internal.ShardClient;
import io.github.shardedredis.shard.internal.Wire;
import io.github.shardedredis.topology.LayoutOptions;

/**
 * What this instance's configuration says: the servers that it can reach, and the ring
 * that it asks for.
 */
public final class Fleet {

	private static final Log logger = LogFactory.getLog(Fleet.class);

	private final HashRing ring;

	private final LayoutOptions options;

	private final Map<String, ShardClient> clients = new LinkedHashMap<>();

	private final ReservedKeys keys;

	private final RecordStore store;

	private final ClientName clientName;

	private final Workers workers = new Workers();

	Fleet(HashRing ring, List<ShardNode> nodes, LayoutOptions options) {
		nodes.forEach((node) -> this.clients.put(node.name(), new ShardClient(node)));
		List<String> names = ring.shards().stream().map(Shard::name).sorted().toList();
		Assert.isTrue(names.equals(nodes.stream().map(ShardNode::name).sorted().toList()),
				() -> "Give one node for each shard of the ring. The ring has " + names + ", and the nodes are "
						+ nodes);
		this.ring = ring;
		this.options = options;
		this.keys = new ReservedKeys(options.keyPrefix());
		this.store = new RecordStore(this.keys);
		this.clientName = new ClientName(digest(String.join("\n", names)), ring.fingerprint(), "", 0);
	}

	public HashRing ring() {
		return this.ring;
	}

	public LayoutOptions options() {
		return this.options;
	}

	public ReservedKeys keys() {
		return this.keys;
	}

	public RecordStore store() {
		return this.store;
	}

	public ClientName clientName() {
		return this.clientName;
	}

	public Workers workers() {
		return this.workers;
	}

	public Collection<ShardClient> clients() {
		return this.clients.values();
	}

	boolean has(String name) {
		return this.clients.containsKey(name);
	}

	boolean anyDown(Collection<String> names) {
		return clients().stream()
			.anyMatch((client) -> names.contains(client.name()) && client.state() == ShardState.DOWN);
	}

	public ShardClient client(String name) {
		ShardClient client = this.clients.get(name);
		Assert.notNull(client, () -> "There is no shard '" + name + "'. The shards are " + this.clients.keySet());
		return client;
	}

	/** Returns the digest that stands for a node's address in the record. */
	public String address(String name) {
		return digest(client(name).node().location().toLowerCase(Locale.ROOT));
	}

	static String digest(String text) {
		return DigestUtils.sha256Hex(text).substring(0, 12);
	}

	/** Returns the handshake of a connection that carries no command on a key. */
	public Handshake bystander(ShardClient client) {
		return this.options.recorded() ? (wire) -> this.store.name(client, wire, this.clientName.format(client.node()))
				: Handshake.naming(client.node().clientConfig().getClientName());
	}

	/** Reads the record from each server that answers. */
	Map<String, Optional<RecordCopy>> survey(Collection<ShardClient> targets) {
		return visit(targets, this.store::read);
	}

	/** Calls on servers at the same time, and leaves out those that do not answer. */
	<T> Map<String, T> visit(Collection<ShardClient> targets, BiFunction<ShardClient, Wire, T> errand) {
		Map<String, T> results = new ConcurrentSkipListMap<>();
		this.workers.forEach(targets, (client) -> {
			try (Wire wire = client.connect(bystander(client))) {
				results.put(client.name(), errand.apply(client, wire));
			}
			catch (JedisDataException ex) {
				client.faulty(ShardClient.describe(client.explain(ex)));
			}
			catch (ShardUnavailableException | JedisConnectionException ex) {
				logger.debug("Shard " + client.node() + " does not answer", ex);
			}
		});
		return results;
	}

}
