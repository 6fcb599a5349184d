package io.github.shardedredis.connection;

import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;

import io.micrometer.observation.ObservationRegistry;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.context.SmartLifecycle;
import org.springframework.dao.DataAccessException;
import org.springframework.dao.InvalidDataAccessApiUsageException;
import org.springframework.dao.InvalidDataAccessResourceUsageException;
import org.springframework.data.redis.connection.RedisClusterConnection;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.RedisSentinelConnection;

import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.shard.ShardListener;
import io.github.shardedredis.shard.ShardNode;
import io.github.shardedredis.shard.ShardStatus;
import io.github.shardedredis.shard.internal.ShardClient;
import io.github.shardedredis.shard.internal.ShardSession;
import io.github.shardedredis.topology.LayoutException;
import io.github.shardedredis.topology.LayoutOptions;
import io.github.shardedredis.topology.LayoutStatus;
import io.github.shardedredis.topology.internal.Topology;

/**
 * A {@link RedisConnectionFactory} whose connections send each command to the shard that
 * owns its key. Whatever Spring builds on a connection factory runs sharded on this one.
 * <p>
 * It starts in {@link #afterPropertiesSet()}, whether or not the shards answer, and can
 * be stopped and started again. It is safe to share between threads.
 */
public class ShardedRedisConnectionFactory
		implements RedisConnectionFactory, InitializingBean, SmartLifecycle, DisposableBean {

	private final Topology topology;

	private final ServerRoutes serverRoutes;

	private final Router router;

	private final JedisFacade direct;

	private final ReentrantLock lifecycle = new ReentrantLock();

	/**
	 * Creates a factory, which connects to nothing yet.
	 * @param ring the ring to ask for; where the shards have recorded another, that one
	 * stays in force until a reshard
	 * @param nodes one node for each shard of the ring
	 * @param layout settings of the layout record
	 */
	public ShardedRedisConnectionFactory(HashRing ring, List<ShardNode> nodes, LayoutOptions layout) {
		this.topology = new Topology(ring, nodes, layout);
		this.serverRoutes = new ServerRoutes(this.topology);
		this.router = new Router(this.topology, this.serverRoutes, null);
		this.direct = JedisFacade.over(this.router);
	}

	@Override
	public RedisConnection getConnection() {
		return new ShardedRedisConnection(this.router, this.direct);
	}

	/**
	 * Returns a connection to one shard. Commands without keys go to that shard alone,
	 * and a key that belongs to another is refused.
	 * @param shard the name of a configured node
	 * @return the connection
	 * @throws IllegalArgumentException if there is no such node
	 */
	public RedisConnection getConnection(String shard) {
		Router confined = new Router(this.topology, this.serverRoutes, this.topology.fleet().client(shard).name());
		return new ShardedRedisConnection(confined, JedisFacade.over(confined));
	}

	/**
	 * Returns the ring in force; during a reshard, the one that keys are moving to.
	 * @return the ring
	 */
	public HashRing getRing() {
		return this.topology.current().ring();
	}

	/**
	 * Returns the names of the shards that can hold keys now. During a reshard they
	 * include those being drained.
	 * @return the names, sorted
	 */
	public List<String> getShardNames() {
		return this.topology.serving().members().stream().map(ShardSession::name).toList();
	}

	/**
	 * Returns the layout as this instance sees it, without any I/O.
	 * @return the status
	 */
	public LayoutStatus getLayoutStatus() {
		return this.topology.status();
	}

	/**
	 * Returns the state of each node, without any I/O.
	 * @return the statuses, in configured order
	 */
	public List<ShardStatus> getShardStatuses() {
		return this.topology.fleet().clients().stream().map(ShardClient::status).toList();
	}

	/**
	 * Reports each shard's traffic to a listener from now on, in place of any earlier
	 * one. The auto-configured metrics are such a listener.
	 * @param listeners gives the listener for a shard's name
	 */
	public void setShardListener(Function<String, ShardListener> listeners) {
		this.topology.fleet().clients().forEach((client) -> client.setListener(listeners.apply(client.name())));
	}

	/**
	 * Records an observation for each exchange with a shard from now on.
	 * @param registry where to record them
	 */
	public void setObservationRegistry(ObservationRegistry registry) {
		this.topology.fleet().clients().forEach((client) -> client.setObservations(registry));
	}

	/**
	 * Returns the workings that resharding drives. Not for use by applications.
	 * @return the topology
	 */
	public Topology topology() {
		return this.topology;
	}

	@Override
	public boolean getConvertPipelineAndTxResults() {
		return true;
	}

	@Override
	public RedisClusterConnection getClusterConnection() {
		throw new InvalidDataAccessApiUsageException(
				"Shards are plain servers, not a Redis Cluster. Use getConnection().");
	}

	@Override
	public RedisSentinelConnection getSentinelConnection() {
		throw noSentinelConnection();
	}

	static InvalidDataAccessResourceUsageException noSentinelConnection() {
		return new InvalidDataAccessResourceUsageException(
				"Each shard has Sentinels of its own. To manage them, connect to them directly.");
	}

	@Override
	public @Nullable DataAccessException translateExceptionIfPossible(RuntimeException ex) {
		return JedisFacade.translateIfPossible(ex);
	}

	/**
	 * Starts the factory.
	 * @throws LayoutException if the configuration contradicts what the shards hold
	 */
	@Override
	public void afterPropertiesSet() {
		start();
	}

	@Override
	public void start() {
		change(true, this.topology::start);
	}

	/** Lets commands in flight finish, and then closes every connection. */
	@Override
	public void stop() {
		change(false, this.topology::stop);
	}

	private void change(boolean running, Runnable action) {
		this.lifecycle.lock();
		try {
			if (isRunning() != running) {
				action.run();
			}
		}
		finally {
			this.lifecycle.unlock();
		}
	}

	@Override
	public boolean isRunning() {
		return this.topology.isRunning();
	}

	/** Stops after the listener containers and web servers that use it. */
	@Override
	public int getPhase() {
		return 0;
	}

	@Override
	public void destroy() {
		stop();
	}

}
