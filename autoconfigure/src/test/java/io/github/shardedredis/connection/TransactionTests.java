package io.github.shardedredis.connection;

import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Callable;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.stream.IntStream;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.dao.InvalidDataAccessApiUsageException;
import org.springframework.data.redis.connection.RedisConnection;
import org.springframework.data.redis.connection.RedisPipelineException;
import org.springframework.data.redis.core.RedisOperations;
import org.springframework.data.redis.core.SessionCallback;
import org.springframework.data.redis.support.atomic.RedisAtomicLong;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionManager;
import org.springframework.transaction.annotation.AnnotationTransactionAttributeSource;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.interceptor.TransactionInterceptor;
import org.springframework.transaction.support.AbstractPlatformTransactionManager;
import org.springframework.transaction.support.DefaultTransactionStatus;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.util.SafeEncoder;

import io.github.shardedredis.Instance;
import io.github.shardedredis.shard.ShardOptions;
import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.test.Relay;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

/**
 * Tests for transactions and {@code WATCH}.
 */
class TransactionTests extends ThreeShards {

	@Test
	void messageOfATransactionWithoutKeysGoesToItsChannelsShard() {
		Jedis owner = server(2);
		owner.configResetStat();
		call((connection) -> {
			connection.multi();
			connection.publish(this.c.getBytes(), "news".getBytes());
			return connection.exec();
		});
		assertThat(owner.info("commandstats")).contains("cmdstat_publish:calls=1,");
	}

	@Test
	void sessionCallbackCommitsOnTheShardOfItsKeys() {
		String neighbour = "{" + this.b + "}log";
		List<Object> results = session((operations) -> {
			operations.multi();
			assertThat(operations.opsForValue().increment(this.b)).isNull();
			operations.opsForList().rightPush(neighbour, "entry");
			operations.opsForList().trim(neighbour, 0, 9);
			operations.opsForValue().get(this.b);
			assertThat(server(1).exists(this.b)).isFalse();
			return operations.exec();
		});
		assertThat(results).containsExactly(1L, 1L, "1");
	}

	@Test
	void keyOnASecondShardIsRefusedAndNothingCommits() {
		session((operations) -> {
			operations.multi();
			operations.opsForValue().set(this.a, "1");
			assertRefused(() -> operations.opsForValue().set(this.b, "2")).hasMessageContainingAll(this.a, this.b,
					"shard-0", "shard-1", "hash tag");
			operations.opsForValue().set(this.a, "3");
			assertRefused(operations::exec).hasMessageContaining("nothing of it has run");
			assertThat(operations.keys("*")).isEmpty();
			operations.multi();
			operations.opsForValue().increment(this.b);
			return assertThat(operations.exec()).containsExactly(1L);
		});
	}

	@Test
	void refusalOfACommandThatLacksItsKeyNamesTheCause() {
		call((connection) -> {
			connection.multi();
			assertRefused(() -> connection.execute("SSCAN")).hasMessageContaining("cannot be part of a transaction");
			return assertRefused(connection::exec);
		});
	}

	@Test
	void watchPinsTheShardAndLetsOthersBeRead() {
		this.redis.opsForValue().set(this.b, "elsewhere");
		session((operations) -> {
			operations.watch(this.a);
			assertThat(operations.opsForValue().get(this.b)).isEqualTo("elsewhere");
			operations.multi();
			assertRefused(() -> operations.delete(this.b));
			assertRefused(operations::exec);
			return assertRefused(() -> operations.watch(List.of(this.a, this.b))).hasMessageContaining("hash tag");
		});
	}

	@Test
	void changeOfAWatchedKeyAborts() {
		assertThat(setWhileWatching(() -> server(0).set(this.a, "theirs"))).isNull();
		assertThat(this.redis.opsForValue().get(this.a)).isEqualTo("theirs");
		assertThat(setWhileWatching(() -> server(0).get(this.a))).containsExactly(true);
	}

	@Test
	void lostWatchNeverCommits() {
		Relay relay = relay(0);
		assertThatExceptionOfType(ShardUnavailableException.class).isThrownBy(() -> setWhileWatching(relay::cut));
		assertThat(server(0).exists(this.a)).isFalse();
	}

	@Test
	void abandonedWatchLeavesNothingOnItsConnection() {
		usePoolsOfOne(false);
		try (RedisConnection connection = this.instance.factory().getConnection()) {
			connection.watch(this.a.getBytes());
			connection.multi();
			raw(connection, "SET", this.a, "dropped");
		}
		assertThat(this.redis.opsForValue().increment(this.a)).isOne();
		assertThat(setWhileWatching(() -> server(0).get(this.a))).containsExactly(true);
	}

	private List<Object> setWhileWatching(Runnable meanwhile) {
		return call((connection) -> {
			connection.watch(this.a.getBytes());
			meanwhile.run();
			connection.multi();
			connection.stringCommands().set(this.a.getBytes(), "ours".getBytes());
			return connection.exec();
		});
	}

	@Test
	void watcherNeedsNoSecondConnectionToItsShard() {
		usePoolsOfOne(false);
		this.redis.opsForValue().multiSet(Map.of(this.a, "1", this.b, "2"));
		List<Object> results = session((operations) -> {
			operations.watch(this.a);
			assertThat(operations.opsForValue().get(this.a)).isEqualTo("1");
			assertThat(operations.opsForValue().multiGet(List.of(this.a, this.b))).containsExactly("1", "2");
			operations.multi();
			operations.opsForValue().increment(this.a);
			return operations.exec();
		});
		assertThat(results).containsExactly(2L);
	}

	@ParameterizedTest
	@ValueSource(booleans = { true, false })
	void atomicLongLosesNoUpdate(boolean autoPipelining) throws Exception {
		use(Instance.of(shards.servers())
			.options(new ShardOptions(autoPipelining, true, 3, 1, Duration.ofSeconds(20))));
		RedisAtomicLong counter = new RedisAtomicLong(this.c, this.instance.factory(), 0);
		Callable<Object> increments = Executors
			.callable(() -> IntStream.range(0, 25).forEach((i) -> counter.updateAndGet((value) -> value + 1)));
		for (Future<Object> caller : this.threads.invokeAll(Collections.nCopies(4, increments))) {
			caller.get();
		}
		assertThat(counter.get()).isEqualTo(100);
	}

	@Test
	void transactionalMethodCommitsAtItsEndAndReadsMeanwhile() {
		this.redis.opsForValue().set(this.b, "elsewhere");
		transactionally(() -> {
			this.redis.opsForValue().set(this.a, this.redis.opsForValue().get(this.b));
			assertThat(server(0).exists(this.a)).isFalse();
		});
		assertThat(server(0).get(this.a)).isEqualTo("elsewhere");
	}

	@Test
	void transactionalMethodOnTwoShardsCommitsNothing() {
		assertRefused(() -> transactionally(() -> {
			this.redis.opsForValue().set(this.a, "1");
			this.redis.opsForValue().set(this.b, "2");
		})).hasMessageContaining("hash tag");
		assertRefused(() -> transactionally(() -> {
			this.redis.opsForValue().set(this.a, "1");
			assertRefused(() -> this.redis.opsForValue().set(this.b, "2"));
		})).hasMessageContaining("nothing of it has run");
		assertThat(this.redis.keys("*")).isEmpty();
	}

	private void transactionally(Runnable work) {
		this.redis.setEnableTransactionSupport(true);
		ProxyFactory proxies = new ProxyFactory(new TransactionalRunner());
		proxies.addAdvice(new TransactionInterceptor((TransactionManager) new EmptyTransactionManager(),
				new AnnotationTransactionAttributeSource()));
		((Executor) proxies.getProxy()).execute(work);
	}

	private <T> T session(Function<RedisOperations<String, String>, T> work) {
		return this.redis.execute(new SessionCallback<T>() {

			@Override
			@SuppressWarnings("unchecked")
			public <K, V> T execute(RedisOperations<K, V> operations) {
				return work.apply((RedisOperations<String, String>) operations);
			}

		});
	}

	static class TransactionalRunner implements Executor {

		@Override
		@Transactional
		public void execute(Runnable work) {
			work.run();
		}

	}

	/** Stands for a database's, with which Spring Data synchronizes Redis. */
	@SuppressWarnings("serial")
	static class EmptyTransactionManager extends AbstractPlatformTransactionManager {

		@Override
		protected Object doGetTransaction() {
			return new Object();
		}

		@Override
		protected void doBegin(Object transaction, TransactionDefinition definition) {
		}

		@Override
		protected void doCommit(DefaultTransactionStatus status) {
		}

		@Override
		protected void doRollback(DefaultTransactionStatus status) {
		}

	}

	@Test
	void transactionsTakeTheirPlacesInAPipeline() {
		RedisConnection connection = closing(this.instance.factory().getConnection());
		connection.openPipeline();
		for (String key : List.of(this.a, this.b)) {
			connection.stringCommands().incr(key.getBytes());
			connection.watch(key.getBytes());
			connection.multi();
			connection.stringCommands().incr(key.getBytes());
			connection.stringCommands().incr(key.getBytes());
			assertThat(connection.exec()).isNull();
		}
		connection.multi();
		connection.stringCommands().incr(this.c.getBytes());
		connection.discard();
		connection.watch(this.c.getBytes());
		connection.stringCommands().incr(this.c.getBytes());
		connection.multi();
		connection.stringCommands().incr(this.c.getBytes());
		connection.exec();
		assertThat(connection.closePipeline()).containsExactly(1L, List.of(2L, 3L), 1L, List.of(2L, 3L), 1L, null);
	}

	@Test
	void failedTransactionStandsInItsPlaceInAPipeline() {
		RedisConnection connection = closing(this.instance.factory().getConnection());
		connection.openPipeline();
		connection.multi();
		raw(connection, "INCR", this.a);
		assertRefused(() -> raw(connection, "INCR", this.b));
		connection.exec();
		raw(connection, "INCR", this.a);
		assertThatThrownBy(connection::closePipeline).isInstanceOfSatisfying(RedisPipelineException.class,
				(failure) -> assertThat(failure.getPipelineResult()).satisfiesExactly(
						(first) -> assertThat(first).isInstanceOf(InvalidDataAccessApiUsageException.class),
						(second) -> assertThat(second).isEqualTo(1L)));
	}

	@Test
	void pipelineInsideATransactionLeavesItTheResults() {
		RedisConnection connection = closing(this.instance.factory().getConnection());
		connection.multi();
		connection.openPipeline();
		raw(connection, "INCR", this.a);
		assertThat(connection.closePipeline()).isEmpty();
		assertThat(connection.exec()).containsExactly(1L);
	}

	@Test
	void oneShardTakesCommandsForTheWholeServer() {
		this.instance.close();
		shards.flushAll();
		use(Instance.of(shards.servers().subList(0, 1)));
		assertThat(raw("SLOWLOG", "RESET")).isEqualTo("OK");
		RedisConnection connection = closing(this.instance.factory().getConnection());
		connection.multi();
		connection.scriptingCommands().scriptLoad("return 1".getBytes());
		connection.stringCommands().incr("old".getBytes());
		connection.serverCommands().flushDb();
		connection.keyCommands().randomKey();
		connection.stringCommands().incr("new".getBytes());
		raw(connection, "KEYS", "*");
		connection.keyCommands().randomKey();
		connection.serverCommands().dbSize();
		connection.ping();
		connection.serverCommands().info("server");
		List<Object> results = connection.exec();
		assertThat(SafeEncoder.encodeObject(results.subList(1, 8)))
			.isEqualTo(Arrays.asList(1L, null, 1L, List.of("new"), "new", 1L, "PONG"));
		assertThat((Properties) results.get(8)).containsKeys("redis_version", "shard-0.run_id");
		assertThat(server(0).exists("__sharded-redis__:layout")).isTrue();
	}

}
