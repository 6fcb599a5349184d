package io.github.shardedredis.reshard;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Future;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

import io.github.shardedredis.Capabilities;
import io.github.shardedredis.reshard.ReshardStatus.Stage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assumptions.assumeThat;

/**
 * Tests for what the status says while no reshard runs.
 */
@ExtendWith(OutputCaptureExtension.class)
class ReshardStatusTests extends ReshardFixture {

	@Test
	void autoStartSaysWhyItCannotStart(CapturedOutput log) {
		assumeThat(on("shard-1", (client) -> Capabilities.knows(client, "client|list")).booleanValue())
			.as("ACL rules for subcommands")
			.isTrue();
		on("shard-1", (client) -> client.aclSetUser("default", "-client|list"));
		App app = app();
		app.resharder().setAutoStartAfter(Duration.ZERO);
		eventually().untilAsserted(() -> assertThat(app.status().problem()).contains("'shard-1'", "client|list"));
		on("shard-1", (client) -> client.aclSetUser("default", "+client|list"));
		eventually().untilAsserted(() -> assertThat(app.status().stage()).isEqualTo(Stage.IDLE));
		assertThat(app.status().problem()).isNull();
		assertThat(log.getAll()).containsOnlyOnce("cannot start by itself");
	}

	@Test
	void countsAreFinalOrAbsentOnceAReshardHasEnded() throws Exception {
		App one = app();
		App other = app();
		Future<Void> done = one.startSlowly();
		eventually().until(() -> other.status().keysMoved() > 0);
		one.finish();
		result(done);
		assertThat(other.awaitStage(Stage.IDLE).keysTotal()).isIn(0L, movingKeys());
		// Either may have driven in the end.
		assertThat(other.status().keysTotal() + one.status().keysTotal()).isEqualTo(movingKeys());

		on("shard-0", (client) -> client.clientPause(2000));
		for (App app : new App[] { one, other }) {
			app.resharder().start(ReshardOptions.DEFAULTS.withWeights(Map.of(TARGET, 0)));
			ReshardStatus status = app.status();
			assertThat(status.stage() != Stage.CHECKING || status.keysTotal() == 0).as("%s", status).isTrue();
		}
	}

}
