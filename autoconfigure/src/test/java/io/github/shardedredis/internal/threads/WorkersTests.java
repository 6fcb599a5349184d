package io.github.shardedredis.internal.threads;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

/**
 * Tests for {@link Workers} and {@link BackgroundTask}.
 */
class WorkersTests {

	private static final Duration TICK = Duration.ofMillis(1);

	private final Workers workers = new Workers();

	private final AtomicInteger runs = new AtomicInteger();

	@BeforeEach
	void start() {
		this.workers.start();
	}

	@AfterEach
	void stop() {
		this.workers.interrupt();
		await().until(this.workers::isTerminated);
	}

	@Test
	void aTickThatThrowsGoesOn() {
		this.workers.repeat(() -> TICK, this::fail);
		await().until(() -> this.runs.get() > 4);
	}

	@Test
	void aTaskThatThrowsRunsAgain() {
		this.workers.repeat(() -> TICK, new BackgroundTask(this.workers, this::fail)::start);
		await().until(() -> this.runs.get() > 4);
	}

	@Test
	void theSchedulerItselfOutlastsALackOfMemory() {
		AtomicInteger asked = new AtomicInteger();
		this.workers.repeat(() -> {
			if (asked.incrementAndGet() == 3) {
				throw new OutOfMemoryError();
			}
			return TICK;
		}, this.runs::incrementAndGet);
		await().until(() -> this.runs.get() > 4);
	}

	private void fail() {
		if (this.runs.incrementAndGet() % 2 == 0) {
			throw new StackOverflowError();
		}
		throw new IllegalStateException("unexpected");
	}

	@Test
	void tasksThatHangHoldUpNoOtherAndNeverOverlapThemselves() {
		List<BackgroundTask> hanging = Stream.generate(() -> new BackgroundTask(this.workers, () -> {
			this.runs.incrementAndGet();
			Waits.pause(600_000);
		})).limit(100).toList();
		AtomicBoolean reached = new AtomicBoolean();
		hanging.forEach(BackgroundTask::start);
		new BackgroundTask(this.workers, () -> reached.set(true)).start();
		await().until(() -> reached.get() && this.runs.get() == 100);
		assertThat(hanging).noneMatch(BackgroundTask::start);
	}

	@Test
	void ticksAndTasksOutlastARestart() {
		BackgroundTask task = new BackgroundTask(this.workers, this.runs::incrementAndGet);
		this.workers.repeat(() -> TICK, task::start);
		stop();
		task.start();
		int before = this.runs.get();
		start();
		await().until(() -> this.runs.get() > before + 2);
	}

	@Test
	void aCancelledTickEnds() {
		AtomicInteger cancelled = new AtomicInteger();
		stop();
		this.workers.repeat(() -> TICK, cancelled::incrementAndGet).cancel();
		this.workers.repeat(() -> TICK, this.runs::incrementAndGet);
		start();
		await().until(() -> this.runs.get() > 4);
		assertThat(cancelled).hasValue(0);
	}

}
