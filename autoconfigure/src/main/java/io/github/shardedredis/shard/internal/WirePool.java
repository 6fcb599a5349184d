package io.github.shardedredis.shard.internal;

import java.time.Duration;
import java.util.NoSuchElementException;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;

import org.apache.commons.logging.LogFactory;
import org.apache.commons.pool2.BasePooledObjectFactory;
import org.apache.commons.pool2.PooledObject;
import org.apache.commons.pool2.impl.DefaultPooledObject;
import org.apache.commons.pool2.impl.GenericObjectPool;
import org.apache.commons.pool2.impl.GenericObjectPoolConfig;
import org.springframework.dao.DataAccessException;

/**
 * Connections that a caller has to itself for a while.
 */
final class WirePool {

	/**
	 * An idle connection is closed after this long, so that none is old enough for a
	 * firewall to have forgotten it.
	 */
	private static final Duration MAX_IDLE = Duration.ofSeconds(10);

	private final ShardClient client;

	private final String setting;

	private final GenericObjectPool<Wire> pool;

	WirePool(ShardClient client, Supplier<Wire> connector, int size, String setting) {
		this.client = client;
		this.setting = setting;
		GenericObjectPoolConfig<Wire> config = new GenericObjectPoolConfig<>();
		config.setJmxEnabled(false);
		config.setMaxTotal(size);
		config.setMaxIdle(size);
		config.setMaxWait(client.node().options().maxWait());
		config.setMinEvictableIdleDuration(MAX_IDLE);
		config.setNumTestsPerEvictionRun(-1);
		config.setTestOnBorrow(true);
		this.pool = new GenericObjectPool<>(new Lifecycle(connector), config);
	}

	Wire borrow() {
		boolean interrupted = Thread.interrupted();
		try {
			return this.pool.borrowObject();
		}
		catch (DataAccessException ex) {
			throw ex;
		}
		catch (NoSuchElementException ex) {
			throw this.client
				.notSent(new TimeoutException("all " + this.pool.getMaxTotal() + " connections stayed in use for "
						+ this.pool.getMaxWaitDuration().toMillis() + " ms. Raise sharded.redis.pool." + this.setting));
		}
		catch (Exception ex) {
			interrupted |= ex instanceof InterruptedException;
			throw this.client.notSent(ex);
		}
		finally {
			if (interrupted) {
				Thread.currentThread().interrupt();
			}
		}
	}

	/**
	 * Takes a closed connection back too: the next borrower finds it unusable, and
	 * connects on its own time.
	 */
	void giveBack(Wire wire) {
		this.pool.returnObject(wire);
	}

	void evictIdle() {
		try {
			this.pool.evict();
		}
		catch (Exception ex) {
			LogFactory.getLog(WirePool.class).debug("Cannot close idle connections to shard " + this.client.node(), ex);
		}
	}

	int active() {
		return this.pool.getNumActive();
	}

	int idle() {
		return this.pool.getNumIdle();
	}

	private static final class Lifecycle extends BasePooledObjectFactory<Wire> {

		private final Supplier<Wire> connector;

		Lifecycle(Supplier<Wire> connector) {
			this.connector = connector;
		}

		@Override
		public Wire create() {
			return this.connector.get();
		}

		@Override
		public PooledObject<Wire> wrap(Wire wire) {
			return new DefaultPooledObject<>(wire);
		}

		@Override
		public boolean validateObject(PooledObject<Wire> pooled) {
			return pooled.getObject().isUsable();
		}

		@Override
		public void destroyObject(PooledObject<Wire> pooled) {
			pooled.getObject().close();
		}

	}

}
