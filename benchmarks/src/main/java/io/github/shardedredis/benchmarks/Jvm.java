package io.github.shardedredis.benchmarks;

import java.lang.management.ManagementFactory;
import java.lang.management.MemoryType;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

import com.sun.management.OperatingSystemMXBean;
import com.sun.management.ThreadMXBean;

/**
 * What this JVM has used so far.
 */
final class Jvm {

	private static final ThreadMXBean threads = ManagementFactory.getPlatformMXBean(ThreadMXBean.class);

	private static final OperatingSystemMXBean system = ManagementFactory
		.getPlatformMXBean(OperatingSystemMXBean.class);

	private Jvm() {
	}

	/**
	 * Returns the CPU time of the process, which most systems count in steps of 10 ms.
	 */
	static long cpuNanos() {
		return system.getProcessCpuTime();
	}

	/**
	 * Returns the exact CPU time of the live Java threads.
	 */
	static long threadCpuNanos() {
		return sum(threads.getThreadCpuTime(threads.getAllThreadIds()));
	}

	static long allocatedBytes() {
		return sum(threads.getThreadAllocatedBytes(threads.getAllThreadIds()));
	}

	private static long sum(long[] perThread) {
		return LongStream.of(perThread).filter((amount) -> amount > 0).sum();
	}

	static int threadCount() {
		return threads.getThreadCount();
	}

	static long compilationMillis() {
		return ManagementFactory.getCompilationMXBean().getTotalCompilationTime();
	}

	static long liveHeapBytes() {
		System.gc();
		return ManagementFactory.getMemoryPoolMXBeans()
			.stream()
			.filter((pool) -> pool.getType() == MemoryType.HEAP)
			.mapToLong((pool) -> pool.getCollectionUsage().getUsed())
			.sum();
	}

	/**
	 * Waits up to a second for compiler and collector to rest, so that they take nothing
	 * from the next contender.
	 */
	static void awaitIdle() throws InterruptedException {
		for (int attempt = 0; attempt < 40; attempt++) {
			long before = cpuNanos();
			Thread.sleep(25);
			if (cpuNanos() - before <= TimeUnit.MILLISECONDS.toNanos(10)) {
				return;
			}
		}
	}

}
