package io.github.shardedredis.reshard;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Future;
import java.util.function.Consumer;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import redis.clients.jedis.Jedis;

import io.github.shardedredis.Instance;
import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.shard.ShardStatus;
import io.github.shardedredis.test.RedisServer;
import io.github.shardedredis.topology.LayoutException;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

/**
 * Servers crash and load their snapshots, during a reshard or after it.
 */
@ExtendWith(OutputCaptureExtension.class)
class SnapshotTests extends StepBackFixture {

	private static final String MISSING = "keys are missing";

	@ParameterizedTest
	@ValueSource(strings = { SOURCE, TARGET })
	void crashJustAfterAReshardLosesNoKeyAndNeedsNoToken(String shard) throws Exception {
		App app = app();
		keepSnapshots();
		result(app.resharder().start());
		server(shard).restart();
		assertNothingLost(app());
		assertNothingLost(app);
	}

	@Test
	void crashOfTheNewOwnerInMidReshardLosesNoOldKey() throws Exception {
		crashAfter(TARGET, (app) -> app.redis().opsForValue().multiGet(keysLeaving(SOURCE).subList(0, 100)));
	}

	@Test
	void crashOfAnOldOwnerInMidReshardBringsNoDeletedKeyBack() throws Exception {
		crashAfter(SOURCE, (app) -> keysLeaving(SOURCE).subList(0, 100).forEach((key) -> {
			app.redis().delete(key);
			this.values.put(key, null);
		}));
	}

	@Test
	void renamedValueThatBothShardsLoseGetsItsOldNameBack() throws Exception {
		App app = app();
		keepSnapshots();
		// Or the reshard would soon ask for newer ones. The restarts end the denial.
		List.of(SOURCE, "shard-1").forEach((shard) -> on(shard, (client) -> client.aclSetUser("default", "-bgsave")));
		String from = keysLeaving(SOURCE).get(0);
		app.redis().rename(from, firstKey("renamed", (key) -> !moves(key) && !oldOwner(key).equals(SOURCE)));
		Future<Void> done = app.startSlowly();
		// Only a command that can create it tells its new owner that it is missing.
		assertThat(app.redis().opsForValue().setIfPresent(from, "never set")).isFalse();
		server(SOURCE).stop();
		server("shard-1").restart();
		server(SOURCE).restart();
		unthrottle(app, done);
		assertNothingLost(app);
	}

	/** The shard goes back to before the reshard, which then has to end well. */
	private void crashAfter(String shard, Consumer<App> work) throws Exception {
		App app = app();
		keepSnapshots();
		byte[] before = Files.readAllBytes(snapshot(shard));
		// Or the reshard would soon ask for a newer one. The restart ends the denial.
		on(shard, (client) -> client.aclSetUser("default", "-bgsave"));
		Future<Void> done = app.startSlowly();
		work.accept(app);
		assertThat(snapshot(shard)).hasBinaryContent(before);
		server(shard).restart();
		unthrottle(app, done);
		assertNothingLost(app);
	}

	@Test
	void pauseOfAnEarlierReshardDoesNotComeBackWithASnapshot() throws Exception {
		App app = app();
		keepSnapshots();
		app.startSlowly();
		app.resharder().pause();
		unthrottle(app, app.resharder().cancel());
		on(SOURCE, (client) -> client.aclSetUser("default", "-bgsave"));
		Future<Void> done = app.startSlowly();
		server(SOURCE).restart();
		unthrottle(app, done);
		assertNothingLost(app);
	}

	@Test
	void backupFailsOnlyItsOwnShardAtAStart() throws Exception {
		keepSnapshots();
		byte[] backup = Files.readAllBytes(snapshot(SOURCE));
		try (App app = app()) {
			result(app.resharder().start());
		}
		server(SOURCE).stop();
		Files.write(snapshot(SOURCE), backup);
		server(SOURCE).restart();
		Instance started = bystander();
		this.values.forEach((key, value) -> {
			if (!AFTER.shardFor(key).name().equals(SOURCE)) {
				assertThat(started.template().opsForValue().get(key)).isEqualTo(value);
			}
		});
		assertThatExceptionOfType(LayoutException.class)
			.isThrownBy(() -> started.template().opsForValue().get(started.keyOn(SOURCE, "k")))
			.withMessageContaining("backup@");
		assertThat(started.factory().getShardStatuses()).extracting(ShardStatus::state)
			.containsExactly(ShardState.FAULTY, ShardState.UP, ShardState.UP);
	}

	@Test
	void startSaysThatKeysAreMissingFromSnapshotsThatWereTakenApart(CapturedOutput log) throws Exception {
		try (App app = app()) {
			app.startSlowly();
			on(TARGET, Jedis::save);
			long held = on(SOURCE, Jedis::dbSize);
			app.resharder().throttle(100);
			// Not just their names have gone, but their values.
			eventually().until(() -> on(SOURCE, Jedis::dbSize) < held - 20);
			on(SOURCE, Jedis::save);
			on("shard-1", Jedis::save);
		}
		this.servers.forEach(RedisServer::restart);
		assertThat(log.getAll()).doesNotContain(MISSING);
		app();
		assertThat(log.getAll().lines()).anyMatch((line) -> line.contains("ERROR") && line.contains(MISSING));
	}

	@Test
	void wholeSetOfSnapshotsFromMidReshardRaisesNoAlarm(CapturedOutput log) throws Exception {
		try (App app = app()) {
			app.startSlowly();
			long held = on(SOURCE, Jedis::dbSize);
			app.resharder().throttle(100);
			eventually().until(() -> on(SOURCE, Jedis::dbSize) < held - 20);
		}
		shards().forEach((shard) -> on(shard, Jedis::save));
		this.servers.forEach(RedisServer::restart);
		App app = app();
		unthrottle(app, app.resharder().start());
		assertNothingLost(app);
		assertThat(log.getAll()).doesNotContain(MISSING);
	}

	private Path snapshot(String shard) {
		return server(shard).directory().resolve("dump.rdb");
	}

}
