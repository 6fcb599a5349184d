package io.github.shardedredis.reshard;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Future;
import java.util.function.Consumer;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.data.redis.core.ScanOptions;
import org.springframework.data.redis.core.query.SortQueryBuilder;
import redis.clients.jedis.DefaultJedisClientConfig;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.Instance;
import io.github.shardedredis.ShardedRedisTemplate;
import io.github.shardedredis.reshard.chaos.LaggingReplica;
import io.github.shardedredis.ring.Shard;
import io.github.shardedredis.shard.ShardAddress;
import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.test.RedisServer;
import io.github.shardedredis.test.Relay;
import io.github.shardedredis.topology.Phase;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

/**
 * A shard fails over to a replica that lags, during a reshard or just after it.
 */
class FailoverTests extends StepBackFixture {

	private static final Duration LAG = Duration.ofMillis(200);

	@Test
	void oldKeysSurviveWhenSentinelReplacesTheirNewOwner() throws Exception {
		LaggingReplica replica = replicaOf(TARGET);
		// It suspects nothing until told to, so a slow machine starts no failover.
		RedisServer sentinel = closing(RedisServer.startSentinel(
				"sentinel monitor group %s %d 1".formatted(server(TARGET).host(), server(TARGET).port()),
				"sentinel down-after-milliseconds group 600000",
				// A failover that finds the replica slow is tried again after twice this.
				"sentinel failover-timeout group 5000"));
		Jedis onSentinel = closing(sentinel.client());
		eventually().untilAsserted(() -> assertThat(onSentinel.sentinelReplicas("group")).singleElement()
			.satisfies((known) -> assertThat(known).containsEntry("master-link-status", "ok")));
		App app = app(Instance.of(this.servers.subList(0, 2))
			.node(Shard.named(TARGET, 1),
					new ShardAddress.Sentinel("group",
							List.of(new ShardAddress.Server(sentinel.host(), sentinel.port())),
							DefaultJedisClientConfig.builder().timeoutMillis(20_000).build())));
		replica.lag(LAG);
		Future<Void> done = app.resharder().start(SLOWLY.forced());
		eventually().until(() -> keysOn(TARGET) > 0);
		rewrite(app, keysLeaving(SOURCE));
		replica.killPrimary();
		onSentinel.sentinelSet("group", Map.of("down-after-milliseconds", "500"));
		unthrottle(app, done);
		assertNothingLost(app);
	}

	/** Pulls keys, with writes whose loss would not show. */
	private void rewrite(App app, List<String> keys) {
		app.redis().executePipelined(Sessions.of(() -> {
			keys.forEach((key) -> app.redis().opsForValue().append(key, ""));
			return null;
		}));
	}

	@Test
	void keysSurviveAFailoverOfTheShardThatACancelReturnsThemTo() throws Exception {
		LaggingReplica replica = replicaOf(SOURCE);
		App app = app();
		app.startSlowly();
		List<String> keys = keysLeaving(SOURCE);
		change(app, keys.subList(0, 100), "on the new owner");
		replica.awaitInStep();
		replica.holdBack();
		Future<Void> cancelled = app.resharder().cancel();
		rewrite(app, keys.subList(0, 100).stream().filter((key) -> this.values.get(key) != null).toList());
		replica.failOver();
		unthrottle(app, cancelled);
		assertNothingLost(app);
	}

	@ParameterizedTest(name = "cancelled: {0}")
	@ValueSource(booleans = { false, true })
	void failoverOfAnOldOwnerUndoesNoWriteThatTheNewOneTook(boolean cancelled) throws Exception {
		LaggingReplica replica = replicaOf(SOURCE);
		App app = app();
		Future<Void> done = app.startSlowly();
		replica.awaitInStep();
		replica.holdBack();
		List<String> keys = keysLeaving(SOURCE).subList(0, 200);
		rewrite(app, keys);
		change(app, keys.subList(0, 100), "before the failover");
		replica.failOver();
		eventually().ignoreExceptions().untilAsserted(() -> change(app, keys.subList(100, 200), "after the failover"));
		unthrottle(app, cancelled ? cancelOnceItsShardsAnswer(app) : done);
		assertNothingLost(app);
	}

	/** Keys that have moved can be written while their old owner still counts as down. */
	private static Future<Void> cancelOnceItsShardsAnswer(App app) {
		return eventually().ignoreExceptionsInstanceOf(ShardUnavailableException.class)
			.until(app.resharder()::cancel, Objects::nonNull);
	}

	/** Sets half of the keys, and deletes the others. */
	private void change(App app, List<String> keys, String value) {
		for (int i = 0; i < keys.size(); i += 2) {
			app.redis().opsForValue().set(keys.get(i), value);
			this.values.put(keys.get(i), value);
			app.redis().delete(keys.get(i + 1));
			this.values.put(keys.get(i + 1), null);
		}
	}

	@Test
	void keyThatWasDeletedOnBothOwnersStaysSoWhenTheOldOneFailsOver() throws Exception {
		LaggingReplica replica = replicaOf(SOURCE);
		App app = app();
		String key = keysLeaving(SOURCE).get(0);
		replica.awaitInStep();
		replica.holdBack();
		app.redis().delete(key);
		Future<Void> done = app.startSlowly();
		assertThat(app.redis().opsForValue().get(key)).isNull();
		app.redis().opsForValue().set(key, "on the new owner");
		app.redis().delete(key);
		this.values.put(key, null);
		replica.failOver();
		unthrottle(app, done);
		assertNothingLost(app);
	}

	@Test
	void writesSurviveWhenTheOldOwnerFailsOverAndTheNewOneThenLosesLaterReceipts() throws Exception {
		LaggingReplica ofSource = replicaOf(SOURCE);
		LaggingReplica ofTarget = replicaOf(TARGET);
		App app = app();
		Instance other = bystander();
		ofSource.awaitInStep();
		ofSource.holdBack();
		Future<Void> done = app.startSlowly();
		List<String> keys = keysLeaving(SOURCE).subList(0, 100);
		change(app, keys, "on the new owner");
		ofTarget.awaitInStep();
		ofTarget.holdBack();
		// These change nothing, but leave even a deleted key a further receipt.
		keys.forEach((key) -> other.template().opsForValue().setIfPresent(key, "on the new owner"));
		long epoch = app.instance().factory().getLayoutStatus().epoch();
		ofSource.failOver();
		eventually().until(app.instance().factory()::getLayoutStatus,
				(layout) -> layout.epoch() > epoch && layout.phase() == Phase.MOVING);
		ofTarget.failOver();
		unthrottle(app, done);
		assertNothingLost(app);
	}

	@Test
	void lookAtTheOldNameDoesNotDeleteAValueWhoseRenamingIsLost() throws Exception {
		LaggingReplica replica = replicaOf(SOURCE);
		App app = app();
		ShardedRedisTemplate<String, String> redis = app.redis();
		String staying = firstKey("new", (key) -> oldOwner(key).equals(SOURCE) && !moves(key));
		List<Consumer<String>> looks = List.of((key) -> assertThat(redis.opsForValue().get(key)).isNull(),
				(key) -> assertThat(redis.hasKey(key)).isFalse(),
				(key) -> assertThat(redis.opsForValue().multiGet(List.of(key, staying))).startsWith((String) null),
				(key) -> assertThat(redis.opsForSet().scan(key, ScanOptions.NONE).stream()).isEmpty(),
				(key) -> assertThat(redis.opsForHyperLogLog().size(key, "none", "nor this")).isZero(),
				(key) -> assertThat(redis.copy(key, staying, true)).isFalse(),
				(key) -> assertThatThrownBy(() -> redis.rename(key, staying)).hasStackTraceContaining("no such key"),
				(key) -> assertThatThrownBy(() -> redis.rename(key, movingKey("new")))
					.hasStackTraceContaining("no such key"),
				(key) -> assertThat(redis.expire(key, Duration.ofHours(1))).isFalse(),
				(key) -> assertThat(redis.opsForValue().getAndPersist(key)).isNull(),
				(key) -> assertThat(redis.opsForHash().delete(key, "field")).isZero(),
				(key) -> assertThat(redis.opsForList().leftPop(key)).isNull(),
				(key) -> assertThat(redis.opsForList().leftPop(key, Duration.ofMillis(10))).isNull(),
				(key) -> assertThat(redis.opsForList().rightPopAndLeftPush(key, "{" + key + "}:taken")).isNull(),
				(key) -> assertThat(redis.opsForSet().unionAndStore(key, "none", "union")).isZero(),
				(key) -> assertThat(redis.sort(SortQueryBuilder.sort(key).build())).isEmpty(),
				(key) -> assertThat(redis.sort(SortQueryBuilder.sort(key).build(), "sorted")).isZero(),
				(key) -> assertThat(redis.execute(Sessions.of(() -> {
					redis.watch(key);
					redis.multi();
					redis.opsForValue().get(key);
					redis.opsForValue().set("{" + key + "}:seen", "yes");
					return redis.exec();
				}))).isEqualTo(Arrays.asList(null, true)));
		List<String> keys = keysLeaving(SOURCE).subList(0, looks.size());
		replica.awaitInStep();
		replica.holdBack();
		keys.forEach((key) -> redis.rename(key, staying));
		Future<Void> done = app.startSlowly();
		for (int i = 0; i < keys.size(); i++) {
			looks.get(i).accept(keys.get(i));
		}
		replica.killPrimary();
		// A key that may come back is not taken for missing.
		assertThatThrownBy(() -> redis.opsForValue().get(keys.get(0))).isInstanceOf(ShardUnavailableException.class);
		replica.failOver();
		unthrottle(app, done);
		assertNothingLost(app);
	}

	@Test
	void keyThatWasFoundOnItsNewOwnerNeedsItsOldOneNoMore() {
		LaggingReplica replica = replicaOf(SOURCE);
		App app = app();
		ShardedRedisTemplate<String, String> other = bystander().template();
		String queue = firstKey("queue", (key) -> oldOwner(key).equals(SOURCE) && moves(key));
		replica.awaitInStep();
		replica.holdBack();
		app.startSlowly();
		app.redis().opsForList().rightPushAll(queue, "first", "second");
		assertThat(other.opsForList().leftPop(queue)).isEqualTo("first");
		replica.killPrimary();
		assertThat(other.opsForList().leftPop(queue)).isEqualTo("second");
	}

	@ParameterizedTest(name = "only owner: {0}")
	@ValueSource(booleans = { false, true })
	void instanceThatMissedTheFenceDoesNotTrustAnOldOwnerThatHasLostItToo(boolean onlyOwner) throws Exception {
		if (onlyOwner) {
			shards().forEach((shard) -> on(shard, Jedis::flushAll));
			try (Instance first = Instance.of(this.servers.subList(0, 1)).start()) {
				first.template().opsForValue().multiSet(this.values);
			}
		}
		LaggingReplica replica = replicaOf(SOURCE);
		List<Relay> relays = this.servers.stream().map(Relay::to).map(this::closing).toList();
		Instance absent = closing(new Instance().timeout(PATIENCE).ring((shards) -> AFTER));
		for (int i = 0; i < relays.size(); i++) {
			absent.node(Shard.named("shard-" + i, 1), relays.get(i).host(), relays.get(i).port());
		}
		absent.start();
		replica.awaitInStep();
		replica.holdBack();
		relays.forEach(Relay::stopReading);
		String key = keysLeaving(SOURCE).get(0);
		try (Instance driver = bystander()) {
			driveTo(Phase.MOVING, driver);
			driver.template().opsForValue().set(key, "on the new owner");
		}
		replica.failOver();
		relays.get(0).resume();
		Future<Boolean> write = inBackground(() -> eventually().ignoreExceptions().until(() -> {
			absent.template().opsForValue().set(key, "late");
			return true;
		}, Boolean::booleanValue));
		// Time for the write to go astray, if it can.
		Thread.sleep(700);
		relays.forEach(Relay::resume);
		App app = app();
		result(write);
		this.values.put(key, "late");
		app.awaitStage(ReshardStatus.Stage.IDLE);
		assertNothingLost(app);
	}

	@Test
	void oldOwnerThatFailsOverJustAfterAReshardServesAgainUnaided() throws Exception {
		LaggingReplica replica = replicaOf(SOURCE);
		App app = app();
		replica.lag(LAG.multipliedBy(2));
		result(app.resharder().start(ReshardOptions.DEFAULTS.forcing(Obstacle.LESS_SAFE)));
		replica.failOver();
		assertNothingLost(app());
		assertNothingLost(app);
	}

	@Test
	void keysThatHaveNotLeftCanBeReadWhileTheirNewOwnerIsDead() {
		App app = app();
		app.startSlowly();
		eventually().until(() -> keysOn(TARGET) > 0);
		app.resharder().pause();
		app.awaitStage(ReshardStatus.Stage.PAUSED);
		server(TARGET).stop();
		// A batch that was under way may yet leave its old owner, which excuses its keys.
		List<String> unread = keysLeaving(SOURCE).stream()
			.filter((key) -> !isServed(app, key) && on(SOURCE, (client) -> client.exists(key)))
			.toList();
		assertThat(unread.size()).as("keys that are on their old owner, and cannot be read").isZero();
		assertThat(keysLeaving(SOURCE)).anyMatch((key) -> isServed(app, key));
	}

	private boolean isServed(App app, String key) {
		try {
			assertThat(app.redis().opsForValue().get(key)).isEqualTo(this.values.get(key));
			return true;
		}
		catch (ShardUnavailableException ex) {
			return false;
		}
	}

}
