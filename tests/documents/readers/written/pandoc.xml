<?xml version="1.0" encoding="utf-8" ?>
<!DOCTYPE article>
<article
  xmlns="http://docbook.org/ns/docbook" version="5.0"
  xmlns:xlink="http://www.w3.org/1999/xlink" >
  <info>
    <title>Annual review of Norvik Marine</title>
  </info>
  <section xml:id="overview">
    <title>Overview</title>
    <para>
      Ada Lund<superscript>1</superscript> and Jürgen
      Müller<superscript>2,3</superscript> founded Norvik Marine in
      Tromsø.<footnote>
        <para>
          See the register of companies.
        </para>
      </footnote> The yard covers 4,000 m<superscript>2</superscript>,
      and its filters remove 10<superscript>6</superscript> cells and 3
      × 10<superscript>-4</superscript> g of CO<subscript>2</subscript>
      a day. It is led by <emphasis role="strikethrough">Ola
      Berg</emphasis> Kari Dahl, who joined on the
      21<superscript>st</superscript> of May and has since then overseen
      the purchase of three smaller yards along the northern coast of
      the country.
    </para>
    <section xml:id="holdings">
      <title>Holdings</title>
      <informaltable>
        <tgroup cols="5">
          <colspec align="left" />
          <colspec align="left" />
          <colspec align="right" />
          <colspec align="right" />
          <colspec align="right" />
          <thead>
            <row>
              <entry>
                Company
              </entry>
              <entry>
                Country
              </entry>
              <entry>
                Staff
              </entry>
              <entry>
                Revenue 2022
              </entry>
              <entry>
                Revenue 2021
              </entry>
            </row>
          </thead>
          <tbody>
            <row>
              <entry>
                Norvik Marine
              </entry>
              <entry>
                Norway
              </entry>
              <entry>
                120
              </entry>
              <entry>
                $1,600
              </entry>
              <entry>
                $1,250
              </entry>
            </row>
            <row>
              <entry>
                Halden Shipping Group
              </entry>
              <entry>
                Sweden
              </entry>
              <entry>
                45
              </entry>
              <entry>
                $770
              </entry>
              <entry>
                (660)
              </entry>
            </row>
            <row>
              <entry>
                Brackwold Roofing
              </entry>
              <entry>
                United Kingdom
              </entry>
              <entry>
              </entry>
              <entry>
                $21
              </entry>
              <entry>
                $19
              </entry>
            </row>
          </tbody>
        </tgroup>
      </informaltable>
      <para>
        The board met twice.
      </para>
      <orderedlist numeration="arabic" spacing="compact">
        <listitem>
          <para>
            First, Halden bought Norvik.
          </para>
        </listitem>
        <listitem>
          <para>
            Then Norvik hired Kari Dahl.
          </para>
          <orderedlist numeration="loweralpha" spacing="compact">
            <listitem>
              <para>
                She came from Bergen.
              </para>
            </listitem>
            <listitem>
              <para>
                She leads the yard.
              </para>
            </listitem>
          </orderedlist>
        </listitem>
      </orderedlist>
      <itemizedlist spacing="compact">
        <listitem>
          <para>
            Ships
          </para>
        </listitem>
        <listitem>
          <para>
            Dams
          </para>
        </listitem>
      </itemizedlist>
    </section>
    <section xml:id="people">
      <title>People</title>
      <informaltable>
        <tgroup cols="3">
          <colspec colwidth="21*" align="left" />
          <colspec colwidth="21*" align="left" />
          <colspec colwidth="57*" align="left" />
          <thead>
            <row>
              <entry>
                Name
              </entry>
              <entry>
                Role
              </entry>
              <entry>
                Notes
              </entry>
            </row>
          </thead>
          <tbody>
            <row>
              <entry>
                Ada Lund
              </entry>
              <entry>
                Founder
              </entry>
              <entry>
                Worked at the Bergen yard for twenty years before she
                founded the firm, and still advises its board on all
                larger purchases
              </entry>
            </row>
            <row>
              <entry>
                Kari Dahl
              </entry>
              <entry>
                Chief executive officer
              </entry>
              <entry>
                Joined in 2019
              </entry>
            </row>
            <row>
              <entry>
                Ola Berg
              </entry>
              <entry>
                Former chief
              </entry>
              <entry>
                Left in 2018 after a dispute over the sale of the
                northern dock to Halden Shipping Group
              </entry>
            </row>
          </tbody>
        </tgroup>
      </informaltable>
      <para>
        The end of the review.
      </para>
    </section>
  </section>
</article>
