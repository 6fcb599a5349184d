/**
 * A small application on sharded Redis, to copy from.
 */
@NullMarked
package io.github.shardedredis.sample;

import org.jspecify.annotations.NullMarked;
