/**
 * Real Redis servers for tests, and ways to make them and the network fail.
 */
@NullMarked
package io.github.shardedredis.test;

import org.jspecify.annotations.NullMarked;
