package io.github.shardedredis.reshard;

import java.util.function.Function;

import org.springframework.dao.InvalidDataAccessResourceUsageException;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.shard.internal.ShardClient;
import io.github.shardedredis.shard.internal.StaleRouteException;
import io.github.shardedredis.shard.internal.Wire;
import io.github.shardedredis.topology.internal.LayoutRecord;
import io.github.shardedredis.topology.internal.Topology;

/**
 * Does a piece of work on one shard, on a connection that has passed the handshake.
 */
final class Errands {

	private Errands() {
	}

	/** Any failure names the shard. */
	static <T> T run(Topology topology, LayoutRecord record, ShardClient client, Function<Wire, T> errand) {
		try (Wire wire = topology.connect(client, record)) {
			return errand.apply(wire);
		}
		catch (JedisConnectionException ex) {
			// A fence may have cut the connection.
			requireCurrent(topology, record);
			throw new ShardUnavailableException(
					"Shard " + client.node() + " did not answer: " + ShardClient.describe(ex) + ".", client.name(),
					true, ex);
		}
		catch (JedisDataException ex) {
			String message = String.valueOf(client.explain(ex).getMessage());
			throw new InvalidDataAccessResourceUsageException(
					message.contains("[Shard ") ? message : message + " [Shard " + client.node() + "]", ex);
		}
	}

	/** Throws {@link StaleRouteException} once the record has been superseded. */
	static void requireCurrent(Topology topology, LayoutRecord record) {
		if (topology.current().epoch() > record.epoch()) {
			throw new StaleRouteException();
		}
	}

}
