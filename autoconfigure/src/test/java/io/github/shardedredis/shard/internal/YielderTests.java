package io.github.shardedredis.shard.internal;

import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * Tests for {@link Yielder}.
 */
class YielderTests {

	@Test
	void aCallerSleepsAfterTwoYieldsInWhichNothingWasSent() {
		Yielder yielder = new Yielder();
		assertThat(yielder.giveWay(yielder.giveWay(Yielder.TURNS))).isNotPositive();
	}

}
