<posts>
  <row id="2" title="Is this a weed?"/>
  <row id="1" title="Slugs &amp; lettuce"/>
  <row id="3" title="Spare seedlings"/>
</posts>
