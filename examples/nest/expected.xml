<?xml version="1.0" encoding="UTF-8"?>
<posts>
  <post id="1" title="Slugs &amp; lettuce">
    <comment id="11" post="1" text="Try beer, in a saucer."/>
    <comment id="13" post="1" text="Copper tape worked for me."/>
  </post>
  <post id="2" title="Is this a weed?">
    <comment id="12" post="2" text="It is borage."/>
  </post>
  <post id="3" title="Spare seedlings"/>
</posts>
