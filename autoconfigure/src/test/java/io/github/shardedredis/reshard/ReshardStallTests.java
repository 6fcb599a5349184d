package io.github.shardedredis.reshard;

import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Future;
import java.util.stream.Stream;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.dao.DataAccessException;
import redis.clients.jedis.util.SafeEncoder;

import io.github.shardedredis.Instance;
import io.github.shardedredis.reshard.ReshardStatus.Stage;
import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.test.RedisServer;
import io.github.shardedredis.topology.Phase;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

/**
 * Tests for a reshard that meets a fault after its checks have passed.
 */
class ReshardStallTests extends ReshardFixture {

	/**
	 * Like an older Redis, this server queues a {@code RESTORE} and fails it only in
	 * {@code EXEC}.
	 */
	static final String[] REJECTING_EVERY_DUMP = { "--rename-command", "RESTORE", "REAL-RESTORE", "--rename-command",
			"ZADD", "RESTORE" };

	@Override
	String[] serverArguments() {
		return new String[] { "--appendonly", "yes", "--appendfsync", "no" };
	}

	@Test
	void fullTarget() throws Exception {
		assertStallsAndResumes(() -> on(TARGET, (client) -> client.configSet("maxmemory", "1")),
				() -> on(TARGET, (client) -> client.configSet("maxmemory", "0")), TARGET, "out of memory");
	}

	@Test
	void denyingTarget() throws Exception {
		assertStallsAndResumes(() -> on(TARGET, (client) -> client.aclSetUser("default", "-restore")),
				() -> on(TARGET, (client) -> client.aclSetUser("default", "+restore")), TARGET, "restore");
	}

	@ParameterizedTest
	@ValueSource(strings = { "shard-0", TARGET })
	void shardDown(String shard) throws Exception {
		assertStallsAndResumes(server(shard)::stop, server(shard)::restart, shard, "DOWN");
	}

	private void assertStallsAndResumes(Runnable fault, Runnable cure, String shard, String cause) throws Exception {
		App driver = app();
		App other = app();
		Future<Void> done = driver.startSlowly();
		fault.run();
		for (App app : List.of(driver, other)) {
			eventually().untilAsserted(() -> assertThat(app.status().problem()).contains("'" + shard + "'", cause));
			assertThat(app.awaitStage(Stage.STALLED).remaining()).isNull();
		}
		String staying = firstKey("k", (key) -> AFTER.shardFor(key).name().equals("shard-1"));
		assertThat(other.redis().opsForValue().get(staying)).isEqualTo(this.values.get(staying));
		assertThat(done).isNotDone();
		cure.run();
		for (App app : List.of(driver, other)) {
			assertThat(app.awaitStage(Stage.MOVING).keysPerSecond()).isEqualTo(SLOWLY.keysPerSecond());
			eventually().until(() -> app.instance()
				.factory()
				.getShardStatuses()
				.stream()
				.allMatch((status) -> status.state() == ShardState.UP));
		}
		other.finish();
		result(done);
		assertIntact(other);
	}

	@Test
	void shardDownBehindTheFence() {
		Instance dead = bystander();
		driveTo(Phase.FENCING, dead);
		dead.close();
		server("shard-1").stop();
		App app = app();
		assertThat(app.awaitStage(Stage.STALLED).problem()).contains("'shard-1'");
		assertThat(app.instance().factory().getLayoutStatus().phase()).isEqualTo(Phase.FENCING);
		server("shard-1").restart();
		app.awaitStage(Stage.IDLE);
		assertIntact(app);
	}

	@Test
	void incompatibleTargetTakesNothingAndLosesNothing() {
		this.servers.set(2, closing(RedisServer.start(REJECTING_EVERY_DUMP)));
		driveTo(Phase.MOVING, bystander());
		App app = app();
		assertThat(app.awaitStage(Stage.STALLED).problem()).contains("'shard-2'", "cannot take the key", "stays on");
		assertThatExceptionOfType(DataAccessException.class)
			.isThrownBy(() -> app.redis().opsForValue().get(movingKey("k")))
			.withMessageContaining("cannot take the key");
		assertThat(Stream.of("shard-0", "shard-1")
			.flatMap((shard) -> on(shard, (client) -> client.keys("k*")).stream())
			.sorted()).isEqualTo(this.values.keySet().stream().sorted().toList());
	}

	@Test
	void keyTooLargeForTheTargetIsNamed() {
		String big = movingKey("big");
		byte[] value = new byte[2_000_000];
		new Random(1).nextBytes(value);
		on(oldOwner(big), (client) -> client.set(SafeEncoder.encode(big), value));
		on(TARGET, (client) -> client.configSet("proto-max-bulk-len", "1mb"));
		App app = app();
		app.resharder().start();
		eventually()
			.untilAsserted(() -> assertThat(app.status().problem()).contains("'shard-2'", big, "proto-max-bulk-len"));
		on(TARGET, (client) -> client.configSet("proto-max-bulk-len", "512mb"));
		app.awaitStage(Stage.IDLE);
		assertThat(Arrays.equals(on(TARGET, (client) -> client.get(SafeEncoder.encode(big))), value)).isTrue();
		assertIntact(app);
	}

	@Test
	void fullSourceCanBeRelieved() throws Exception {
		on("shard-0", (client) -> client.configSet("maxmemory", "1"));
		App app = app();
		result(app.resharder().start());
		assertIntact(app);
	}

}
