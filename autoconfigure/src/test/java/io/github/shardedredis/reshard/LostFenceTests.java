package io.github.shardedredis.reshard;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Future;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.Instance;
import io.github.shardedredis.ShardedRedisTemplate;
import io.github.shardedredis.connection.ShardedRedisConnectionFactory;
import io.github.shardedredis.internal.ShardedRuntime;
import io.github.shardedredis.internal.backup.Backup;
import io.github.shardedredis.internal.reshard.Announcer;
import io.github.shardedredis.internal.reshard.Check;
import io.github.shardedredis.reshard.ReshardStatus.Stage;
import io.github.shardedredis.test.RedisServer;
import io.github.shardedredis.topology.LayoutException;
import io.github.shardedredis.topology.Phase;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

/**
 * An old owner loads a snapshot from before a fence, and no instance knows of that fence.
 */
class LostFenceTests extends StepBackFixture {

	private static final String RECORD = "__sharded-redis__:layout";

	private static final Runnable NOTHING = () -> {
	};

	@ParameterizedTest(name = "new shard listed: {0}")
	@ValueSource(booleans = { true, false })
	void afterAPowerCutTheOldOwnersServeNothingUntilTheNewOneHasAnswered(boolean listed) throws Exception {
		String key = cutPowerAfterAMove();
		try (Instance early = (listed ? threeShards() : twoShards()).start()) {
			assertThatExceptionOfType(LayoutException.class).isThrownBy(() -> early.template().opsForValue().get(key))
				.withMessageContainingAll("the start of a reshard", "[" + TARGET + "]");
			server(TARGET).restart();
			App app = app();
			app.awaitStage(Stage.IDLE);
			assertNothingLost(app);
		}
	}

	@Test
	void oldOwnerServesIfAnotherThatHasNotSteppedBackLacksTheFenceToo() {
		try (Instance driver = threeShards().start()) {
			announceAndSave(driver);
		}
		server(TARGET).stop();
		server(SOURCE).restart();
		assertNothingLost(app(twoShards()));
		assertThat(isAnnounced(SOURCE)).isFalse();
	}

	@Test
	void oldOwnersServeIfEveryShardLacksTheFence() {
		try (Instance driver = threeShards().start()) {
			announceAndSave(driver);
		}
		this.servers.forEach(RedisServer::restart);
		assertNothingLost(app());
	}

	@Test
	void newOwnerThatWasGivenUpWithTheTokenUndoesNoWriteWhenItReturns() throws Exception {
		String key = cutPowerAfterAMove();
		App app = app();
		String token = catchThrowable(() -> app.redis().hasKey(key)).getMessage()
			.replaceFirst("(?s).*(backup@\\w+).*", "$1");
		assertThat(ShardedRuntime.of(app.instance().factory()).confirm(Set.of(token), false).recovered())
			.containsExactly(SOURCE, "shard-1");
		eventually().ignoreExceptions().untilAsserted(() -> app.redis().opsForValue().set(key, "afterwards"));
		this.values.put(key, "afterwards");
		server(TARGET).restart();
		App later = app();
		assertThat(later.status().stage()).isEqualTo(Stage.PENDING);
		assertThat(later.redis().opsForValue().multiGet(this.values.keySet()))
			.isEqualTo(List.copyOf(this.values.values()));
		assertThat(later.resharder().plan().obstacles()).isNotEmpty();
		on(TARGET, Jedis::flushAll);
		result(later.resharder().start());
		assertNothingLost(later);
	}

	@Test
	void shellToolWithAnOldNodeListClearsNoDoubt() {
		String key = restoreBackupsFromBeforeAReshard();
		ShardedRedisConnectionFactory tool = twoShards().build();
		closing(tool::destroy);
		ShardedRuntime.of(tool).nodes().becomeGuest();
		tool.start();
		assertThat(ShardedRedisTemplate.ofStrings(tool).hasKey(key)).isTrue();
		assertThatExceptionOfType(LayoutException.class).isThrownBy(() -> bystander().template().hasKey(key));
	}

	@Test
	void reshardThatWasGivenUpLeavesNoDoubtOnceItsShardIsOffTheList() {
		try (Instance driver = threeShards().start()) {
			announceAndSave(driver);
		}
		App app = app(twoShards());
		shards().forEach((shard) -> on(shard, Jedis::save));
		restartOnlyOldOwners();
		assertNothingLost(app);
	}

	@Test
	void startThatFailsLeavesTheAnnouncementOfItsRival() {
		Instance driver = bystander();
		announceAndSave(driver);
		String rivals = on(SOURCE, (client) -> client.hget(RECORD, "announced"));
		assertThatThrownBy(() -> announcer(driver).announce(NOTHING, () -> {
			throw new CancellationException();
		})).isInstanceOf(CancellationException.class);
		assertThat(rivals).isNotBlank().isEqualTo(on(SOURCE, (client) -> client.hget(RECORD, "announced")));
	}

	@Test
	void restoredBackupIsNotTrustedWhileOtherNodesAreSilent() {
		String key = restoreBackupsFromBeforeAReshard();
		Instance early = bystander();
		assertThatExceptionOfType(LayoutException.class)
			.isThrownBy(() -> early.template().opsForValue().set(key, "astray"))
			.withMessageContainingAll("a backup", "[" + TARGET + "]");
	}

	@Test
	void backupWorksOnAServerThatRefusesWritesSinceASaveHasFailed() throws Exception {
		keepSnapshots();
		Path snapshot = server(SOURCE).directory().resolve("dump.rdb");
		Instance instance = closing(twoShards().start());
		Files.delete(snapshot);
		Files.createDirectory(snapshot);
		assertThatExceptionOfType(LayoutException.class).isThrownBy(() -> backUp(instance));
		Files.delete(snapshot);
		backUp(instance);
		instance.close();
		server(SOURCE).restart();
		assertThat(isAnnounced(SOURCE)).isTrue();
	}

	@ParameterizedTest(name = "stopped: {0}")
	@ValueSource(booleans = { false, true })
	void startWaitsForTheAnnouncementToBeSafeAndACancelTakesItBack(boolean stopped) throws Exception {
		App app = app();
		keepSnapshots();
		// Its snapshot takes minutes.
		on(SOURCE, (client) -> client.configSet("rdb-key-save-delay", "200000"));
		Future<Void> done = app.resharder().start(ReshardOptions.DEFAULTS.forcing(Obstacle.OTHER_CLIENTS));
		eventually().until(() -> done.isDone() || on(SOURCE, Jedis::info).contains("rdb_bgsave_in_progress:1"));
		assertThat(app.status().stage()).isEqualTo(Stage.CHECKING);
		assertThat(isAnnounced(SOURCE)).isTrue();
		app.redis().opsForValue().multiSet(this.values);
		if (stopped) {
			app.resharder().destroy();
		}
		else {
			app.resharder().cancel();
		}
		assertThatThrownBy(() -> result(done)).isInstanceOf(CancellationException.class);
		assertThat(shards()).noneMatch(this::isAnnounced);
		assertThat(keysOn(TARGET)).isZero();
		// This ends the snapshot's process, which would outlive its server.
		on(SOURCE, Jedis::flushAll);
	}

	/** Returns a key that has moved. Only the old owners have come back. */
	private String cutPowerAfterAMove() {
		String key = keysLeaving(SOURCE).get(0);
		try (Instance driver = threeShards().start()) {
			announceAndSave(driver);
			driveTo(Phase.MOVING, driver);
			driver.template().opsForValue().set(key, "on the new owner");
			this.values.put(key, "on the new owner");
			on(TARGET, Jedis::save);
		}
		restartOnlyOldOwners();
		return key;
	}

	/** Returns a key that has another owner by now. The new owner is down. */
	private String restoreBackupsFromBeforeAReshard() {
		try (Instance first = twoShards().start()) {
			backUp(first);
			assertThat(shards()).noneMatch(this::isAnnounced);
		}
		try (Instance driver = threeShards().start()) {
			driveTo(Phase.MOVING, driver);
		}
		restartOnlyOldOwners();
		return keysLeaving(SOURCE).get(0);
	}

	private static void backUp(Instance instance) {
		ShardedRuntime runtime = ShardedRuntime.of(instance.factory());
		new Backup(runtime.tracker(), runtime.keys(), runtime.workers()).take(PATIENCE);
	}

	private void restartOnlyOldOwners() {
		this.servers.forEach(RedisServer::stop);
		List.of(SOURCE, "shard-1").forEach((shard) -> server(shard).restart());
	}

	/** Leaves each old owner with the snapshot that a start asks for. */
	private void announceAndSave(Instance instance) {
		keepSnapshots();
		announcer(instance).announce(NOTHING, NOTHING);
	}

	private static Announcer announcer(Instance instance) {
		ShardedRuntime runtime = ShardedRuntime.of(instance.factory());
		return new Announcer(runtime.shardTasks(), runtime.tracker().layout().record(), new Check(AFTER, 0),
				ReshardOptions.DEFAULTS);
	}

}
