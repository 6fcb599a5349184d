/**
 * The machinery of {@code scripts/demo}. The sample application needs none of it.
 */
@NullMarked
package io.github.shardedredis.demo;

import org.jspecify.annotations.NullMarked;
