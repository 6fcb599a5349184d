/**
 * Measures sharded-redis beside its alternatives. {@code Main} runs each {@code Scenario}
 * against {@code Stage stages}: a contender's servers, and its {@code Worker} JVM.
 */
@NullMarked
package io.github.shardedredis.benchmarks;

import org.jspecify.annotations.NullMarked;
